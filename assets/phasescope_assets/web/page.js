// The page's script. It reports what the visitor does with sliders, plots and keys; Python decides the rest.

const LONG_LINK = 2000 // a longer one goes after "#", which is never sent, because proxies refuse long requests
const CHUNK = 1 << 18
const SWEEP_MILLISECONDS = 12000
const ZOOM_MILLISECONDS = 200 // the wheel must rest this long before the chart is solved again

// One request is in flight at a time, and later moves are merged, so that the latest value wins.
class Gate {
  waiting = new Map()
  requests = 0
  answered = 0
  held = false // a hand is on a slider or a plot
  unsettled = false // the last frame was drawn for a drag

  constructor(post) {
    this.post = post
  }

  get inFlight() {
    return this.answered < this.requests
  }

  get idle() {
    return !this.inFlight && !this.waiting.size && !this.unsettled
  }

  send(event) {
    const key = ["slide", "point", "hover", "zoom"].includes(event.kind) ? `${event.kind} ${event.name}` : Symbol()
    this.waiting.delete(key)
    this.waiting.set(key, event)
    this.flush()
  }

  hold(held) {
    const released = this.held && !held
    this.held = held
    this.flush(released)
  }

  // A release does not wait: on a busy server it joins the drag's request, which is still in the queue.
  flush(released = false) {
    const settles = this.unsettled && !this.held
    if ((this.inFlight && !(released && settles)) || !(this.waiting.size || settles)) return
    const events = [...this.waiting.values(), ...(settles ? [{kind: "refresh"}] : [])]
    // The last value of a drag is drawn as a draft too, which is quick, and the full frame follows it.
    const draft = this.held || this.inFlight || events.some(({kind}) => kind == "slide")
    if (events.some(({kind}) => kind != "hover")) this.unsettled = draft
    this.waiting.clear()
    this.post({count: ++this.requests, events, draft, held: this.held})
  }
}

// Every element under `node` that matches, also inside the shadow roots in which Bokeh draws.
function* deep(node, selector) {
  for (const element of (node.shadowRoot ?? node).querySelectorAll("*")) {
    if (element.matches(selector)) yield element
    if (element.shadowRoot) yield* deep(element, selector)
  }
}

export function render({model, el}) {
  const root = el.getRootNode().host.getRootNode().host
  model.syncable = false // only Python changes it
  const {served, whole_site} = model.options
  const stopping = new AbortController()
  const listen = (target, type, handle) => target.addEventListener(type, handle, {capture: true, signal: stopping.signal})
  const gate = new Gate(request => model.send_msg(request))
  gate.requests = gate.answered = model.status.answered ?? 0
  Object.assign(root, {gate, model, tabIndex: -1})
  root.dataset.lmSuppressShortcuts = "true" // JupyterLab leaves the keys alone
  if (served) window.phasescope = root
  model.on("remove", () => stopping.abort())

  // ---- Answers

  let step = null
  model.on("status", () => {
    const status = model.status
    const place = `${status.page} ${status.present} ${status.lesson} ${status.step} ${status.sweep} ${status.tabs}`
    if (place != step) play(false) // a sweep that went on would overwrite the new settings
    step = place
    if (served && status.link != null) showAddress(status)
    gate.answered = status.answered
    if (!gate.inFlight) root.dispatchEvent(new Event("answered"))
    gate.flush()
    if (gate.idle && !gate.held) freeHeights()
  })

  function showAddress({link, path, title, theme}) {
    const address = new URL((path ?? location.pathname) + (link && (link.length > LONG_LINK ? "#" : "?")) + link, location)
    if (address.href != location.href) history.replaceState(null, "", address)
    if (title) document.title = title
    if (whole_site) document.documentElement.dataset.theme = theme
  }

  let acknowledge = null
  model.on("msg:custom", async message => {
    if ("more" in message) acknowledge(message.more)
    if (message.play) play(!playing)
    if (message.download) {
      const bytes = Uint8Array.from(atob(message.content), letter => letter.charCodeAt(0))
      const href = URL.createObjectURL(new Blob([bytes]))
      Object.assign(document.createElement("a"), {href, download: message.download}).click()
      setTimeout(() => URL.revokeObjectURL(href), 60000)
    }
    if (message.code) {
      const copied = await navigator.clipboard?.writeText(message.code).then(() => true, () => false)
      model.send_msg({code: message.code, copied: copied ?? false})
    }
  })

  // ---- Sliders, plots and file buttons

  listen(root, "phasescope", ({detail: {event, ...detail}}) => {
    if (detail.kind == "hold") hold()
    else if (detail.kind == "plot") point(event, detail.moves)
    else if (detail.kind == "play") play(detail.restart || !playing, detail.name, detail.restart)
    else if (detail.kind == "file") chooseFile(detail.name)
    else gate.send(detail)
  })

  function hold() {
    play(false)
    if (!gate.held) keepHeights()
    gate.hold(true)
  }

  // During a drag the words around the plots do not shrink, so that the plots do not bob as lines come and go.
  const texts = new Set()
  const growing = new ResizeObserver(entries => {
    for (const {target, borderBoxSize} of entries) target.style.minHeight = `${borderBoxSize[0].blockSize}px`
  })
  function keepHeights() {
    for (const text of deep(root, ".summary, .caption, .bk-Legend")) texts.add(text)
    for (const text of texts) growing.observe(text)
  }

  function freeHeights() {
    growing.disconnect()
    for (const text of texts) text.style.minHeight = ""
    texts.clear()
  }

  let touching = false
  listen(root, "pointerdown", event => touching = event.pointerType == "touch")
  for (const type of ["pointerup", "touchend", "touchcancel"]) listen(window, type, () => playing || gate.hold(false))
  listen(window, "blur", event => event.target != window || playing || gate.hold(false))

  function point(event, moves) {
    const {origin: figure, event_name: type, x, y} = event
    const {name, x_range, y_range} = figure
    const clip = (value, {start, end}) => Math.min(Math.max(value, start), end)
    const place = {name, x: clip(x, x_range), y: clip(y, y_range)}
    const inside = place.x == x && place.y == y
    const tool = figure.toolbar.tools.some(tool => tool.active && tool.event_types?.includes("pan"))
    if (type == "rangesupdate" || type == "reset") {
      const window = type == "reset" ? null : [event.x0, event.x1, event.y0, event.y1]
      clearTimeout(root.zooming)
      root.zooming = setTimeout(() => { root.zooming = 0; gate.send({kind: "zoom", name, window}) }, ZOOM_MILLISECONDS)
    } else if (type == "mousemove") {
      if (inside && !gate.held && !touching) gate.send({kind: "hover", ...place})
    } else if (type == "pan") {
      // A finger that moves is scrolling, so only its taps move the point.
      if (!moves || tool || touching || !(inside || gate.held)) return
      hold()
      gate.send({kind: "point", ...place})
    } else if (type == "panend") {
      if (!playing) gate.hold(false)
    } else if (moves && inside) {
      play(false)
      gate.send({kind: "point", ...place})
    }
  }

  // Each chunk waits for the last to be taken, so a slow line stays free for everything else.
  let sending = Promise.resolve()
  function chooseFile(name) {
    const input = Object.assign(document.createElement("input"), {type: "file"})
    input.onchange = () => send(name, input.files[0])
    root.chooser = input // a browser may free an input that nothing refers to, while its dialog is open
    input.click()
  }

  function send(name, file) {
    sending = sending.then(() => upload(name, file)).catch(console.error)
  }

  // A file can also be dropped on its chooser's box.
  for (const type of ["dragover", "drop"]) {
    listen(root, type, event => {
      const name = event.composedPath().map(each => /\bdrop-(\w+)/.exec(each.className)?.[1]).find(Boolean)
      if (!name || !event.dataTransfer.types.includes("Files")) return
      event.preventDefault()
      if (type == "drop") send(name, event.dataTransfer.files[0])
    })
  }

  async function upload(name, file) {
    for (let offset = 0, more = true; more; offset += CHUNK) {
      const reader = new FileReader()
      reader.readAsDataURL(file.slice(offset, offset + CHUNK))
      await new Promise(resolve => reader.onloadend = resolve)
      const chunk = reader.result?.split(",")[1] ?? ""
      model.send_msg({upload: {name, file: file.name, size: file.size, offset, chunk}})
      more = await new Promise(resolve => acknowledge = resolve)
    }
  }

  // ---- Playing a slider, and presenting

  let playing = 0
  function play(start, name = model.status.sweep, restart = false) {
    if (!start && !playing) return
    cancelAnimationFrame(playing)
    playing = 0
    root.style.setProperty("--play", start ? '"Pause"' : '"Play"')
    gate.hold(start)
    if (!start) return
    keepHeights()
    gate.send({kind: "play", name})
    const position = restart ? 0 : model.status.positions[name]
    const [from, began] = [position > 0.98 ? 0 : position ?? 0, performance.now()]
    const advance = () => {
      const position = Math.min(1, from + (performance.now() - began) / SWEEP_MILLISECONDS)
      gate.send({kind: "slide", name, position})
      if (position < 1) playing = requestAnimationFrame(advance)
      else play(false)
    }
    playing = requestAnimationFrame(advance)
  }

  // A remote control must work whatever was touched last. So during a presentation a control keeps the keys
  // only while it is being typed in, or if it was reached with Tab.
  let keepsKeys = false
  const keys = served ? document : root
  listen(keys, "input", event => keepsKeys ||= event.composedPath()[0].type == "text")
  listen(keys, "pointerdown", () => keepsKeys = false)
  listen(keys, "keydown", event => {
    const {key} = event
    const [target] = event.composedPath()
    const {present, lesson, sweep} = model.status
    if (event.ctrlKey || event.metaKey || event.altKey || !lesson) return
    if (key == "Tab" || key == "Enter") return keepsKeys = key == "Tab"
    const menu = key.startsWith("Arrow") || key == "Escape" ? [...deep(root, ".bk-Menu")].find(each => each.offsetHeight) : null
    const taken = menu || ((keepsKeys || !present) && target.matches("input:not([type=checkbox]), select, textarea"))
    const across = taken ? undefined : {ArrowLeft: -1, ArrowRight: 1}[key]
    const upwards = taken ? undefined : {ArrowDown: -1, ArrowUp: 1}[key]
    const turn = across ?? {PageUp: -1, PageDown: 1}[key]
    if (key == "Escape") {
      if (menu) document.dispatchEvent(new MouseEvent("mousedown")) // a click elsewhere closes it
      else model.send_msg({escape: true})
    } else if (lesson != "none" && turn) {
      play(false)
      gate.send({kind: "turn", direction: turn})
    } else if (present && (turn ?? upwards)) gate.send({kind: "step", name: sweep, direction: turn ?? upwards})
    else if (present && key == " " && !keepsKeys) play(!playing)
    else return
    event.preventDefault()
    event.stopPropagation()
  })
  listen(keys, "keyup", event => model.status.present && event.key == " " && !keepsKeys && event.preventDefault())

  // Bokeh makes a button anew when a press changes its label, so the focus must move to the new one.
  listen(root, "click", event => {
    const [focused] = event.composedPath()
    if (!focused.matches("button")) return
    const widget = focused.getRootNode()
    const watcher = new MutationObserver(() => {
      if (focused.isConnected) return
      watcher.disconnect()
      if (document.activeElement == document.body) widget.querySelector("button")?.focus()
    })
    watcher.observe(widget, {childList: true, subtree: true})
    focused.addEventListener("blur", () => setTimeout(() => watcher.disconnect()), {once: true})
  })

  // ---- The link

  if (served) {
    const linked = () => [location.search.slice(1), location.hash.slice(1)].filter(Boolean).join("&")
    let token = ""
    try { // it lets a reloaded page find its jobs again; a frame on another site may have no storage
      token = sessionStorage.phasescope ??= crypto.getRandomValues(new Uint32Array(4)).join("-")
    } catch {}
    gate.send({kind: "link", text: linked(), token})
    listen(window, "hashchange", () => location.reload())
  } else {
    gate.send({kind: "refresh"})
  }
}
