"""What a presentation shows, where the lecturer or the lesson has not said."""

from collections.abc import Collection

from phasescope.settings import Number
from phasescope_app.page import Page, Scene, Values, View

STAGE = ("plots", "controls", "sweep")
"""The settings under Choose and Play."""


def staged(page: Page, scene: Scene, chosen: Collection[str] = ()) -> Scene:
    """A presented scene, with the settings of `STAGE` filled in. The `chosen` ones are the lecturer's own.

    The plots are by default those that were on screen. Play moves only a setting that they use.
    """
    if not scene.plots:
        views = page.views_in(scene.but(present=False))
        views.sort(key=lambda view: view.name != scene.enlarged)
        scene = scene.but(plots=tuple(view.name for view in views[:2]))
        if views[0].plays and "sweep" not in chosen:
            scene = scene.but(sweep=views[0].plays)
    unused = page.unused(scene)
    usable = [each.name for each in page.controls(Number) if each.name not in (*unused, "seeds")]
    sweep = next((name for name in (scene.sweep, *scene.controls, *usable) if name in usable), scene.sweep)
    if "controls" in chosen:
        return scene.but(sweep=sweep)
    controls = scene.controls if sweep in scene.controls else (sweep, *scene.controls)
    return scene.but(sweep=sweep, controls=tuple(name for name in controls if name not in unused))


def following(page: Page, scene: Scene, changes: Values) -> Values:
    """The changes, with those to the chosen plots that they imply.

    Another tab brings its own plots. An option that replaces a plot on the page replaces it here too.
    """
    if not scene.plots:
        return changes
    if any(tab.name in changes for tab in page.tabs):
        return {**changes, "plots": ()}
    before, after = _available(page, scene), _available(page, scene.but(**changes))
    gone, come = (
        [view.name for view in one if view not in other] for one, other in ((before, after), (after, before))
    )
    swaps = dict(zip(gone, come, strict=False))
    plots = tuple(swaps.get(name, name) for name in scene.plots)
    return changes if plots == scene.plots else {"plots": plots, **changes}


def _available(page: Page, scene: Scene) -> list[View]:
    """The views that some tab shows."""
    scenes = [scene.but(**{tab.name: option}) for tab in page.tabs for option in tab.options] or [scene]
    return [view for view in page.views if any(map(view.shown, scenes))]
