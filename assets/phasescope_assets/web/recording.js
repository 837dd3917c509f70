// Shows a recorded figure. Each frame names its pieces by their number in the pool.

const SWEEP_MILLISECONDS = 8000
let drawing = Promise.resolve() // one drawing at a time, in order
let playing = null

function pause() {
  if (!playing) return
  clearInterval(playing.timer)
  playing.button.textContent = "Play"
  playing = null
}

async function unpack(text) {
  const packed = new Blob([Uint8Array.from(atob(text), letter => letter.charCodeAt(0))])
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json()
}

// Call it once for each section, when that is first in view.
function start(section) {
  const sliders = [...section.querySelectorAll(".controls input")]
  let data, plots
  let shown = {patch: []}

  async function embed() {
    data = await unpack(section.querySelector("script").textContent)
    const places = [...section.querySelectorAll("figure > div")]
    const roots = Object.fromEntries(data.document.roots.map(({id}, number) => [id, places[number]]))
    await Bokeh.embed.embed_items({plots: data.document}, [{docid: "plots", roots, root_ids: Object.keys(roots)}])
    plots = Bokeh.documents.at(-1)
  }

  function show() {
    const frame = data.frames[sliders.reduce((place, {max, value}) => place * (+max + 1) + +value, 0)]
    for (const [part, number] of Object.entries(frame.html)) section.querySelector(part).innerHTML = data.pool[number]
    const changed = frame.patch.filter((number, place) => number !== shown.patch[place])
    plots.apply_json_patch({events: changed.map(number => data.pool[number])})
    shown = frame
    sliders.forEach((slider, number) => {
      slider.ariaValueText = slider.previousElementSibling.textContent = data.labels[number][slider.value]
    })
  }

  const follow = () => drawing = drawing.then(show)
  for (const slider of sliders) {
    const [button, count] = [slider.nextElementSibling, +slider.max + 1]
    const advance = () => {
      slider.value = (+slider.value + 1) % count
      follow()
    }
    slider.oninput = () => { pause(); follow() }
    button.onclick = () => {
      const wasPlaying = playing?.button == button
      pause()
      if (wasPlaying) return
      playing = {button, timer: setInterval(advance, Math.min(SWEEP_MILLISECONDS / count, 1000))}
      button.textContent = "Pause"
    }
  }
  drawing = drawing.then(embed)
  follow()
}
