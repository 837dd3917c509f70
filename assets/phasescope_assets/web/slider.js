// A slider with a field for typing. It only reports to the page's script, and shows what Python answers.

export function render({model, el}) {
  const {name, label, help, words} = model.setting
  model.syncable = false // only Python changes it
  el.title = help
  el.innerHTML = `
    <label for="field">${label}</label>
    <span class="entry"><input id="field" type="text" autocomplete="off" spellcheck="false"></span>
    <span class="track"><input type="range" min="0" max="1" step="any"><span class="stops"></span></span>`
  const [field, range] = el.querySelectorAll("input")
  const ticks = el.querySelector(".stops")
  const report = detail => el.dispatchEvent(new CustomEvent("phasescope", {detail, bubbles: true, composed: true}))
  const buttons = words.map(word => Object.assign(document.createElement("button"), {
    textContent: word,
    onclick: () => report({kind: "type", name, text: word}),
  }))
  field.before(...buttons)
  range.ariaLabel = el.querySelector("label").textContent
  let [held, editing] = [false, false]

  function show() {
    const {text = "", position, stops = [], top, unused = false} = model.shown
    const onButton = words.includes(text) && text != top
    if (!editing) field.value = field.title = onButton ? "" : text
    if (!held && position != null) range.value = position
    range.ariaValueText = text
    range.classList.toggle("overruled", position == null)
    for (const button of buttons) {
      button.ariaPressed = button.textContent == text
      button.hidden = button.textContent == top // the end of the track stands for this word
    }
    if (ticks.dataset.stops != `${stops}`) {
      ticks.dataset.stops = stops
      ticks.innerHTML = stops.map(stop => `<i style="left:${100 * stop}%"></i>`).join("")
    }
    if (el.inert != unused) el.inert = unused
  }

  // An answer that refuses a value changes nothing, so the slider must put itself back.
  function showWhenAnswered() {
    let root = el
    while (root && !root.gate) root = root.getRootNode().host
    root?.addEventListener("answered", show, {once: true})
  }

  // A finger may be about to scroll the page, so it counts only once it has moved sideways or been lifted.
  let finger = null
  const slide = () => finger || report({kind: "slide", name, position: range.valueAsNumber})
  function decide() {
    finger = null
    slide()
  }

  function release() {
    if (held) showWhenAnswered()
    held = false
    if (finger) show()
  }

  range.onpointerdown = event => {
    held = true
    finger = event.pointerType == "touch" ? event : null
    report({kind: "hold"})
  }
  range.onpointermove = ({x, y}) => finger && Math.abs(x - finger.x) > 4 + Math.abs(y - finger.y) && decide()
  range.onpointerup = () => {
    if (finger) decide()
    release()
  }
  range.ontouchend = range.ontouchcancel = range.onblur = release
  range.oninput = slide
  range.onkeydown = event => {
    const direction = {ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1}[event.key]
    if (!direction) return
    event.preventDefault()
    report({kind: "step", name, direction})
  }
  field.oninput = () => editing = true
  field.onblur = () => editing = false
  field.onchange = () => {
    editing = false
    report({kind: "type", name, text: field.value})
    showWhenAnswered()
  }
  model.on("shown", show)
  show()
}
