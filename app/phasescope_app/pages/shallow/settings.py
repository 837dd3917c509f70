"""The settings that the shallow page adds to the library's."""

from dataclasses import replace

from phasescope.evolution import settings as library
from phasescope.evolution.problem import PROBLEM
from phasescope.networks import NETWORKS
from phasescope.settings import Choice, Flag
from phasescope.simulation.settings import TRAINED_WIDTH as WIDTH
from phasescope_app.settings import Pins

GROUPS = {"both": tuple(NETWORKS)}
"""The choices that show several networks at once."""

NETWORK = replace(
    library.NETWORK,
    help="The network that is trained, or both on one n_eff axis.",
    options={**library.NETWORK.options, "both": "Both"},
)

BAYES = Flag(
    name="bayes", label="Bayes risk", help="The lowest risk that any method can reach.", default=True
)
OPTIMAL = Flag(name="optimal", label="Optimal λ", help="The risk at the best weight decay.")
RIDGE = Flag(name="ridge", label="Ridge", help="A model that learns no features, at the same λ.")
PRUNED = Flag(
    name="pruned", label="Pruned", help="The quadratic network with its bulk cut off after training."
)
SLOPE = Flag(name="slope", label="Predicted slope", help="The current phase's power law, through the point.")
PARTS = Flag(name="parts", label="Split the risk", help="Underfitting, overfitting and approximation.")

COLOUR = Choice(
    name="colour",
    label="Colour by",
    help="What the colours of the diagram show.",
    default="phase",
    options={"phase": "Phase", "risk": "Risk", "exponent": "Exponent", "bayes": "Distance to Bayes"},
)
BORDERS = Flag(name="borders", label="Paper's borders", help="The asymptotic borders, which hold as d → ∞.")
OPTIMAL_LINE = Flag(
    name="optimal_line", label="Best λ", help="The line of optimal weight decay.", default=True
)
SPECTRUM_VIEW = Choice(
    name="spectrum_view",
    label="View",
    help="How the spectrum is shown.",
    default="density",
    options={"density": "Density", "ranks": "By rank"},
)

TAB = Choice(
    name="tab",
    label="Screen",
    help="Which plots are shown.",
    default="phases",
    options={"phases": "Phases", "width": "Width", "training": "Training", "yours": "Your network"},
)

SIZES = Choice(
    name="sizes",
    label="Several d",
    help="Overlay four sizes. They collapse in phases III and VI with n_eff rescaled by d, and in II by √d.",
    default="off",
    options={"off": "Off", "raw": "Raw", "d": "Rescaled by d", "sqrt_d": "Rescaled by √d"},
)
SIMULATIONS = Flag(
    name="simulations", label="Show results", help="Draw the stored simulations.", default=True
)
FOLLOW = Flag(
    name="follow",
    label="Train as I move",
    help="Train for a few seconds whenever the sliders rest. These runs are not stored.",
    default=True,
)
OWN_SPECTRUM = Flag(name="own_spectrum", label="Use my spectrum", help="Use it in place of the power law.")
OWN_POINTS = Flag(name="own_points", label="Show my points", help="Draw them on the risk against n_eff.")

_ON_PAGE = {
    setting.name: setting for setting in (NETWORK, WIDTH)
}  # these accept other values than the library's
PINS = Pins(of=(*(_ON_PAGE.get(each.name, each) for each in (*PROBLEM, *library.POINT)), OWN_SPECTRUM))
