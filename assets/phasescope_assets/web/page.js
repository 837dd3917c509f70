// The page sends what the visitor does and shows the frames that come back; the server decides the rest.

const all = (selector, root = document) => [...root.querySelectorAll(selector)]

// ---- The gate: one request in flight, with later events merged, so that the latest value wins.

const phasescope = window.phasescope = {
  channel: null,
  waiting: new Map(),
  inFlight: false,
  held: null, // the slider or plot under the hand
  unsettled: false, // the last frame was drawn for a drag
  values: {},
  requests: 0,
  frames: 0,

  get idle() {
    return this.frames > 0 && !this.inFlight && !this.waiting.size && !this.unsettled
  },

  connect(channel) {
    this.channel = channel
    channel.properties.frame.change.connect(() => this.receive(...JSON.parse(channel.frame)))
    channel.properties.news.change.connect(() => this.send({kind: "refresh"}))
    this.flush()
  },

  send(event) {
    const merges = ["slide", "point", "hover", "refresh"].includes(event.kind)
    const key = merges ? `${event.kind} ${event.name}` : Symbol()
    this.waiting.delete(key)
    this.waiting.set(key, event)
    this.flush()
  },

  // A release does not wait: on a busy server it replaces the drag's request, which is still in the queue.
  flush(released = false) {
    const settles = this.unsettled && !this.held
    if (!this.channel || (this.inFlight && !(released && settles)) || !(this.waiting.size || settles)) return
    const events = [...this.waiting.values()]
    if (settles) events.push({kind: "refresh"})
    // The last value of a drag is drawn as a draft too, which is quick, and the full frame follows it.
    const draft = Boolean(this.held) || this.inFlight || events.some(({kind}) => kind == "slide")
    if (events.some(({kind}) => kind != "hover")) this.unsettled = draft
    this.waiting.clear()
    this.inFlight = true
    this.channel.request = JSON.stringify({count: ++this.requests, events, draft, held: Boolean(this.held)})
  },

  async receive(count, frame) {
    try {
      await show(frame)
    } finally {
      this.frames++
      this.inFlight = count < this.requests
      this.flush()
    }
  },

  hold(element) {
    const released = Boolean(this.held) && !element
    this.held = element
    this.flush(released)
  },

  lost() {
    this.channel = null
    byId("lost").hidden = false
    const retry = () => fetch("health", {cache: "no-store"}).then(
      response => response.ok ? location.reload() : setTimeout(retry, 2000), () => setTimeout(retry, 2000))
    setTimeout(retry, 1000)
  },
}
const send = event => phasescope.send(event)

// ---- Showing a frame

async function show(frame) {
  if (frame.plots) holdHeights(!("link" in frame))
  showMessages(frame.messages)
  if ("tip" in frame) showTip(frame.tip)
  if (frame.download) save(frame.download)
  if (frame.copy) showCode(frame.copy)
  if (!frame.plots) return
  showLayout(frame)
  showControls(frame)
  showJob(frame.job)
  if ("link" in frame) history.replaceState(null, "", frame.link ? `?${frame.link}` : location.pathname)
  await draw(frame)
}

// During a drag the text above the plots does not shrink, so that they do not bob as its lines come and go.
function holdHeights(dragging) {
  const texts = all("#summary, .legend")
  const heights = texts.map(text => dragging ? `${text.getBoundingClientRect().height}px` : "")
  texts.forEach((text, index) => text.style.minHeight = heights[index])
}

function showLayout({values, plots}) {
  const presenting = values.present == "true"
  if (presenting != document.body.classList.contains("present")) {
    for (const group of all("details.group")) group.open = presenting || "startsOpen" in group.dataset
    if (!presenting) play(false)
  }
  document.documentElement.dataset.theme = values.theme
  document.body.className = `${presenting ? "present" : ""} ${values.lesson == "none" ? "" : "taught"}`
  const shown = Object.keys(plots)
  byId("plots").dataset.count = shown.length
  for (const figure of all("[data-view]")) {
    figure.hidden = !shown.includes(figure.id)
    figure.style.order = shown.indexOf(figure.id)
  }
}

function showControls({values, sliders, unused}) {
  phasescope.values = values
  for (const input of all("[data-setting]")) {
    const text = values[input.dataset.setting]
    if (input.type == "checkbox") input.checked = text == "true"
    else if (!input.dataset.editing && input.value != text) input.value = text
  }
  for (const button of all("[data-type]")) button.ariaPressed = values[button.dataset.type] == button.value
  for (const box of all("[data-toggle]")) box.checked = values[box.dataset.toggle].split(",").includes(box.value)
  for (const slider of all("[data-slider]")) {
    const {position, stops} = sliders[slider.dataset.slider]
    if (slider != phasescope.held && position != null) slider.value = position
    slider.ariaValueText = values[slider.dataset.slider]
    slider.classList.toggle("overruled", position == null)
    const ticks = slider.nextElementSibling
    if (ticks.dataset.stops != `${stops}`) {
      ticks.dataset.stops = stops
      ticks.innerHTML = stops.map(stop => `<i style="left:${100 * stop}%"></i>`).join("")
    }
  }
  const staged = values.controls.split(",")
  for (const control of all("[data-control]")) {
    const off = unused.includes(control.dataset.control)
    if (control.inert != off) control.inert = off
    control.classList.toggle("staged", staged.includes(control.dataset.control))
  }
}

function showMessages(messages) {
  byId("messages").hidden = !messages.length
  byId("messages").firstElementChild.textContent = messages.join("\n")
}

function showJob({running, fraction, text}) {
  const [bar, line, cancel] = byId("job").children
  byId("job").hidden = !text
  bar.hidden = cancel.hidden = !running
  bar.value = fraction
  if (line.textContent != text) line.textContent = line.title = text
}

function save({name, content}) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(content), letter => letter.charCodeAt(0))]))
  Object.assign(document.createElement("a"), {href, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

// Browsers give the clipboard only to secure pages, so the code is also shown, selected.
function showCode(code) {
  const [heading, area] = all("h2, textarea", byId("code"))
  heading.textContent = "Press Ctrl+C to copy"
  area.value = code
  byId("code").showModal()
  area.select()
  navigator.clipboard?.writeText(code).then(() => heading.textContent = "Copied", () => {})
}

// ---- Controls

function listen(type, selector, handle) {
  document.addEventListener(type, event => {
    const element = event.target.closest?.(selector)
    if (element) handle(element, event)
  })
}

listen("pointerdown", "[data-slider]", slider => {
  play(false)
  phasescope.hold(slider)
})
for (const type of ["pointerup", "touchend", "touchcancel", "blur"]) {
  window.addEventListener(type, () => playing || phasescope.hold(null))
}
listen("input", "[data-slider]", slider => send({kind: "slide", name: slider.dataset.slider, position: slider.valueAsNumber}))
listen("input", "[data-setting][type=text]", input => input.dataset.editing = "yes")
listen("focusout", "[data-setting][type=text]", input => delete input.dataset.editing)
listen("change", "[data-setting]", input => {
  delete input.dataset.editing
  send({kind: "type", name: input.dataset.setting, text: `${input.type == "checkbox" ? input.checked : input.value}`})
})
listen("change", "[data-toggle]", box => send({kind: "toggle", name: box.dataset.toggle, option: box.value}))
listen("click", "[data-type]", button => send({kind: "type", name: button.dataset.type, text: button.value}))
listen("click", "[data-turn]", button => turn(Number(button.dataset.turn)))
listen("click", "[data-open]", button => byId(button.dataset.open).showModal())
listen("click", "[data-send]", ({dataset, name, value}) =>
  send({kind: dataset.send, name: name || undefined, form: value || undefined}))
listen("click", "[data-page]", link => {
  const address = new URL(link.href)
  if (phasescope.values.theme == "dark") address.searchParams.set("theme", "dark")
  if (phasescope.values.present == "true") address.searchParams.set("present", "true")
  link.href = address
})
document.addEventListener("click", ({target}) => {
  for (const menu of all(".menu[open]")) if (!menu.contains(target) || target.closest("button")) menu.open = false
})

listen("change", "[data-upload]", input => {
  const [file] = input.files
  const limit = Number(document.body.dataset.maxUpload)
  input.value = "" // so that the same file can be chosen again, once it is corrected
  if (!file) return
  if (file.size > limit) return showMessages([`${file.name} is larger than the limit of ${Math.floor(limit / 1e6)} MB.`])
  const reader = new FileReader()
  reader.onload = () => send({kind: "upload", name: input.dataset.upload, content: reader.result.split(",")[1] ?? ""})
  reader.readAsDataURL(file)
})

// ---- Pointing at a plot

let hovering = false

function showTip(text) {
  byId("tip").textContent = text
  byId("tip").hidden = !(text && hovering)
}

function point(canvas, event) {
  const figure = canvas.closest("figure")
  const plot = plots.get(figure.id)
  if (!plot?.view) return
  const {x, y, inside} = plot.locate(event)
  if (event.type == "pointerdown" && event.button == 0 && inside && "moves" in figure.dataset) {
    play(false)
    canvas.setPointerCapture(event.pointerId)
    phasescope.held = canvas
  }
  hovering = inside && !phasescope.held && "reads" in figure.dataset
  if (phasescope.held == canvas) send({kind: "point", name: figure.id, x, y})
  if (!hovering) return showTip("")
  const flip = event.clientX > innerWidth - 260
  Object.assign(byId("tip").style, {
    left: flip ? "" : `${event.clientX + 14}px`,
    right: flip ? `${innerWidth - event.clientX + 14}px` : "",
    bottom: `${innerHeight - event.clientY + 10}px`,
  })
  send({kind: "hover", name: figure.id, x, y})
}

for (const canvas of all(".canvas")) {
  for (const type of ["pointerdown", "pointermove"]) canvas.addEventListener(type, event => point(canvas, event))
  canvas.addEventListener("pointerleave", () => {
    hovering = false
    showTip("")
  })
}

// ---- Presenting

const SWEEP_MILLISECONDS = 12000
let playing = 0

function play(start) {
  if (!start && !playing) return
  cancelAnimationFrame(playing)
  playing = 0
  byId("play").textContent = start ? "❚❚" : "▶"
  if (!start) return phasescope.hold(null)
  const name = phasescope.values.sweep
  const slider = phasescope.held = document.querySelector(`[data-slider="${name}"]`)
  const from = slider.valueAsNumber > 0.98 ? 0 : slider.valueAsNumber
  const began = performance.now()
  const advance = () => {
    const position = slider.value = Math.min(1, from + (performance.now() - began) / SWEEP_MILLISECONDS)
    send({kind: "slide", name, position})
    if (position < 1) playing = requestAnimationFrame(advance)
    else play(false)
  }
  playing = requestAnimationFrame(advance)
}

// A sweep that went on would overwrite the settings of the new step.
function turn(direction) {
  play(false)
  send({kind: "turn", direction})
}

byId("play").addEventListener("click", () => play(!playing))

document.addEventListener("keydown", event => {
  const {target, key} = event
  const {present, lesson, sweep} = phasescope.values
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog, select, [type=text]")) return
  const across = {ArrowLeft: -1, ArrowRight: 1}[key]
  const arrow = across ?? {ArrowDown: -1, ArrowUp: 1}[key]
  const paging = {PageUp: -1, PageDown: 1}[key] // what a lecturer's remote control sends
  if (target.dataset.slider && arrow) send({kind: "step", name: target.dataset.slider, direction: arrow})
  else if (lesson != "none" && (across ?? paging)) turn(across ?? paging)
  else if (present != "true") return
  else if (arrow ?? paging) send({kind: "step", name: sweep, direction: arrow ?? paging})
  else if (key == " " && !target.closest("[type=checkbox], summary")) play(!playing)
  else if (key == "Escape") send({kind: "type", name: "present", text: "false"})
  else return
  event.preventDefault()
})

send({kind: "link", text: location.search})
setTimeout(() => {
  if (!phasescope.channel) byId("waiting").textContent = "No live connection. A proxy may be blocking websockets."
}, 20000)
