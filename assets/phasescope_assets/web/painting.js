// Whenever Bokeh paints a plot, it rewrites a style sheet for each series and axis, and the browser works out the
// styles again after each one. That is a third of a frame's time, and none of it can be seen.

function paintWithoutRestyling() {
  const sheet = Bokeh.require("core/dom").InlineStyleSheet.prototype
  const series = Bokeh.require("models/renderers/glyph_renderer").GlyphRendererView.prototype
  const [replace, place] = [sheet.replace, series.update_position]
  sheet.replace = function(css, styles) {
    if (styles != null || css != this.css) replace.call(this, css, styles)
  }
  // This keeps an empty element over each series. Other plots in a notebook may hang a menu on theirs.
  series.update_position = function() {
    if (!this.plot_model.css_classes.includes("phasescope-figure")) place.call(this)
  }
}

if (!Bokeh.paintsWithoutRestyling) {
  Bokeh.paintsWithoutRestyling = true
  try {
    paintWithoutRestyling()
  } catch (error) { // another version of Bokeh is only slower
    console.warn(error)
  }
}

