// Live plots. Each is an empty Bokeh figure from CANVASES, whose layers are filled by updates.

const byId = id => document.getElementById(id)

class Plot {
  constructor(name) {
    this.element = byId(`${name}-canvas`)
    this.ready = Bokeh.embed.embed_item(CANVASES[this.element.dataset.scales], this.element).then(views => {
      this.view = views.roots[0]
      this.figure = this.view.model
      this.figure.name = name
    })
  }

  update({axes, layers}) {
    const figure = this.figure
    if (axes) {
      figure.x_range.setv(axes.x)
      figure.y_range.setv(axes.y)
    }
    // JSON has no NaN, so a gap arrives as null.
    const numbers = values => Float64Array.from(values, value => value ?? NaN)
    for (const {name, data_source: source} of figure.renderers) {
      const columns = layers[name]
      if (!columns || !(Object.values(columns)[0].length || source.length)) continue
      const shape = name == "areas" ? ring => [[numbers(ring)]] : numbers
      const places = columns.xs
        ? {xs: columns.xs.map(shape), ys: columns.ys.map(shape)}
        : {x: numbers(columns.x), y: numbers(columns.y)}
      source.setv({data: {...columns, ...places}}, {check_eq: false})
    }
  }

  // The data coordinates of a pointer event, held to the frame, and whether it lies within it.
  locate(event) {
    const {bbox, x_scale, y_scale} = this.view.frame
    const corner = this.view.canvas_view.el.getBoundingClientRect()
    const [left, top] = [event.clientX - corner.left, event.clientY - corner.top]
    const [x, y] = [Math.min(Math.max(left, bbox.left), bbox.right), Math.min(Math.max(top, bbox.top), bbox.bottom)]
    return {x: x_scale.invert(x), y: y_scale.invert(y), inside: x == left && y == top}
  }
}

const plots = new Map()

// Applies the `html` and `plots` of a frame. A plot is only built once it is shown.
async function draw(frame) {
  for (const [id, html] of Object.entries(frame.html)) byId(id).innerHTML = html
  for (const name of Object.keys(frame.plots)) if (!plots.has(name)) plots.set(name, new Plot(name))
  for (const [name, update] of Object.entries(frame.plots)) {
    await plots.get(name).ready
    plots.get(name).update(update)
  }
}
