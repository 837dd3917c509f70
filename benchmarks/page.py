"""From a control to painted plots, in Chromium, beside a DynamicMap page in the same run."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Error, sync_playwright

from phasescope.settings import Flag
from phasescope_app.pages import PAGES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Server, Visitor, free_port

MOVES = 12

# Each timer stops after the browser has run the frame in which Bokeh paints.
TIMERS = """
window.painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)))
window.until = test => new Promise(done => { const look = () => test() ? done() : setTimeout(look); look() })
window.timed = async (act, arrived) => {
    const start = performance.now()
    act()
    await until(arrived)
    await painted()
    return performance.now() - start
}
"""
SLIDE = """(slider, position) => {
    const {gate, model} = phasescope
    const frames = model.status.frames
    gate.held = true
    const act = () => { slider.value = position; slider.dispatchEvent(new Event("input")) }
    return timed(act, () => model.status.frames > frames)
}"""
RELEASE = "timed(() => phasescope.gate.hold(false), () => phasescope.gate.idle)"
TYPE = """([name, text]) => {
    const {gate} = phasescope
    return timed(() => gate.send({kind: "type", name, text}), () => gate.idle)
}"""
BASELINE = """value => {
    const models = [...Bokeh.documents[0].all_models]
    const slider = models.find(model => model.type == "Slider")
    const echo = models.find(model => model.type == "Div")
    return timed(() => slider.value = value, () => echo.text == `${value}`)
}"""

ALL_ON = "optimal=true&ridge=true&pruned=true&slope=true&parts=true"
CASES = {
    "first screen": "",
    "diagonal": "?network=diagonal",
    "d = 10⁶": "?d=1e6&n_eff=1e6&weight_decay=1",
    "both networks, every curve": f"?network=both&{ALL_ON}",
}


def baseline(browser):
    port = free_port()
    server = subprocess.Popen([sys.executable, Path(__file__).with_name("dynamic_map.py"), str(port)])
    try:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        for _ in range(120):
            try:
                page.goto(f"http://127.0.0.1:{port}/")
                break
            except Error:
                time.sleep(0.5)
        page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        page.evaluate(TIMERS + ";0")
        times = []
        for move in range(1, MOVES + 1):
            time.sleep(0.3)
            times.append(page.evaluate(BASELINE, 1 + move / 16))
        page.close()
        return median(times)
    finally:
        server.terminate()


def drag(visitor, name):
    """The median times of a move to a new value, and of the full frame after a release."""
    slider, field = (visitor.control(name).locator(part) for part in ("[type=range]", "#field"))
    start = min(0.7, float(slider.input_value()))
    moves, releases = [], []
    for move in range(1, MOVES + 1):
        time.sleep(0.03)
        before = field.input_value()
        taken = slider.evaluate(SLIDE, start + 0.021 * move)
        if field.input_value() != before:  # a slider that rests on a stop has nothing to draw
            moves.append(taken)
        if move % 4 == 0:
            releases.append(visitor.page.evaluate(RELEASE))
    return median(moves), median(releases)


def opened(visitor, link):
    visitor.open(link).page.evaluate(TIMERS + ";0")
    return visitor


def slowest_controls(visitor, page):
    """Every switch of a page, and three options of each choice. Panel's widgets add 50 ms to these."""
    opened(visitor, page.path)
    times = {}
    for name, setting in page.settings.items():
        options = [not setting.default] if isinstance(setting, Flag) else getattr(setting, "options", ())
        for text in map(setting.text, [each for each in options if each != setting.default][:3]):
            times[f"{name}={text}"] = visitor.page.evaluate(TYPE, [name, text])
            visitor.page.evaluate(TYPE, [name, setting.text(setting.default)])
    worst = max(times, key=times.get)
    return f"median {median(times.values()):.0f} ms; slowest {times[worst]:.0f} ms (`{worst}`)"


def following(visitor, gamma):
    """Seconds from typing a γ that has no runs to the first trained point, and to the curve up to 300."""
    time.sleep(7)  # the runs of the last setting end
    start, first = time.perf_counter(), None
    visitor.page.evaluate(TYPE, ["gamma", str(gamma)])
    while time.perf_counter() < start + 10:
        drawn = {*visitor.series("risk_samples", "Trained")[0]}
        drawn |= {*visitor.series("risk_samples", "Trained (minimum not unique)")[0]}
        first = first or (time.perf_counter() - start if drawn else None)
        if drawn >= {1, 3, 10, 30, 100, 300}:
            break
        time.sleep(0.1)
    return first or 10, time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        reference = baseline(browser)
        print(f"The DynamicMap page takes {reference:.0f} ms from slider to paint.\n")
        with Server(folder) as server:
            visitor = Visitor(browser, server.url)
            print("| ms to paint | n_eff | λ | γ | Δ | d | full diagram after release |\n" + "|---" * 7 + "|")
            print(f"| target | {reference / 3:.0f} | {reference / 3:.0f} | 100 | 100 | 100 | 300 |")
            for case, link in CASES.items():
                times = [
                    drag(opened(visitor, link), name)
                    for name in ("n_eff", "weight_decay", "gamma", "noise", "d")
                ]
                moves = " | ".join(f"{move:.0f}" for move, _ in times)
                print(f"| {case} | {moves} | {max(release for _, release in times):.0f} |", flush=True)
            print("\n| what | time to paint |\n|---|---|")
            opened(visitor, "")
            first, curve = map(
                median, zip(*(following(visitor, gamma) for gamma in (0.8, 1.3, 1.9)), strict=True)
            )
            print(
                f"| trained points at a new γ: the first; up to n_eff = 300 | {first:.1f} s; {curve:.1f} s |"
            )
            for page in PAGES.values():
                print(
                    f"| {page.name} page, each switch and choice | {slowest_controls(visitor, page)} |",
                    flush=True,
                )
            for link in "deep", "deep?task=classification":
                opened(visitor, link)
                times = {name: drag(visitor, name)[0] for name in ("alpha", "weight_decay", "gain", "noise")}
                print(
                    f"| `{link}` | {', '.join(f'`{name}` {taken:.0f} ms' for name, taken in times.items())} |"
                )


if __name__ == "__main__":
    main()
