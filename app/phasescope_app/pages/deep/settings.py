"""The settings that the deep page adds to the library's."""

from dataclasses import replace

from phasescope.deep import settings as library
from phasescope.settings import Choice, Flag
from phasescope.simulation.campaign import SEEDS
from phasescope_app.settings import Pins

TAB = Choice(
    name="tab",
    label="Screen",
    help="Which plots are shown.",
    default="curves",
    options={
        "curves": "Learning curves",
        "equivalence": "Equivalence",
        "quadratic": "Quadratic samples",
    },
)
TAB_VIEWS = {
    "curves": (
        "learning_curves",
        "error_decay",
        "error_decay_linear",
        "bayes_gap",
        "feature_map",
        "best_decay",
    ),
    "equivalence": (
        "layer_variance",
        "covariance",
        "covariance_eigenvalues",
        "covariance_discrepancy",
        "output_histogram",
        "output_quantiles",
    ),
    "quadratic": ("quadratic_samples",),
}
DECAY_AXIS = Choice(
    name="decay_axis",
    label="Axis",
    help="A linear axis reaches the negative λ that the kernel admits. "
    "The automatic one is linear when the kernel's best λ is not positive.",
    default="auto",
    options={"auto": "Automatic axis", "log": "Log axis", "linear": "Linear axis"},
)
MAP_DECAY = Choice(
    name="map_decay",
    label="Penalty",
    help="One λ for the whole map (the current one, or else 0), or the best λ at each point.",
    default="fixed",
    options={"fixed": "At one λ", "optimal": "At the best λ"},
)
COVARIANCE_VIEW = Choice(
    name="covariance_view",
    label="View",
    help="How the measured covariance of each layer is compared with the predicted one.",
    default="entries",
    options={"entries": "Entries", "eigenvalues": "Eigenvalues", "discrepancy": "Discrepancy"},
)
QUADRATIC_ACTIVATION = replace(
    library.QUADRATIC_ACTIVATION,
    options={name: f"{label} teacher" for name, label in library.QUADRATIC_ACTIVATION.options.items()},
)
SIMULATIONS = Flag(
    name="simulations", label="Show on the curves", help="Draw the stored simulations.", default=True
)
TRIALS = replace(
    SEEDS,
    label="Trials",
    help="Runs with a new teacher and new data.",
    slider=(2, 200),
    log=True,
)

MODEL = (*library.TEACHER_SETTINGS, *library.FEATURE_SETTINGS)
PINS = Pins(
    of=(*MODEL, library.ALPHA, library.WEIGHT_DECAY, library.WIDTH_RATIO),
    help="Other settings whose curves are drawn too, such as 'depth:1;gain:3|weight_decay:0.01'.",
)
