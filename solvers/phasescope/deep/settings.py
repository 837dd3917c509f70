"""The settings of the deep random networks. The defaults are those of the main preset."""

from dataclasses import replace

from phasescope.deep.text_forms import LayerList, WeightedValues
from phasescope.settings import Choice, Number, Setting

OPTIMAL = "optimal"

# The teacher

DEPTH = Number(
    name="depth",
    label="Hidden layers",
    help="The number of hidden layers of the teacher; 0 is a linear teacher.",
    default=2,
    low=0,
    high=1000,
    whole=True,
    slider=(1, 10),
)
ACTIVATION = Choice(
    name="activation",
    label="Activation",
    help="The activation of the teacher's hidden layers. Its mean is subtracted.",
    default="tanh",
    options={"tanh": "tanh", "erf": "erf", "sign": "sign", "relu": "Centred ReLU", "identity": "Identity"},
)
GAIN = Number(
    name="gain",
    label="Gain",
    help="The factor g in the activation σ(g·x).",
    default=2.0,
    low=1e-6,
    high=1e6,
    slider=(0.1, 10),
    log=True,
)
WEIGHT_VARIANCE = Number(
    name="weight_variance",
    label="Weight variance",
    help="The variance of the teacher's hidden weights.",
    default=1.0,
    low=1e-8,
    high=1e8,
    slider=(0.1, 10),
    log=True,
)
LAYERS = LayerList(
    name="layers",
    label="Unlike layers",
    help="Layers as activation:gain:variance, such as 'erf:1:1.5 sign:1:0.8 tanh', at most 1000. "
    "If given, they replace depth, activation, gain and weight variance.",
    default=(),
    fields=(ACTIVATION, GAIN, WEIGHT_VARIANCE),
    most=int(DEPTH.high),
)
READOUT_VARIANCE = replace(
    WEIGHT_VARIANCE,
    name="readout_variance",
    label="Readout variance",
    help="The variance of the teacher's output weights.",
)
NOISE = Number(
    name="noise",
    label="Label noise",
    help="The variance of the noise added to the teacher's output, in training and in testing.",
    default=0.0,
    low=0,
    high=1e8,
    slider=(0, 1),
)
INPUT_SPECTRUM = WeightedValues(
    name="input_spectrum",
    label="Input spectrum",
    help="The eigenvalues of the input covariance as value:weight, such as '0.3:0.6 2.5:0.4', "
    "in at most 10000 characters. The weights sum to 1; leave them out for equal weights.",
    default=((1.0,), (1.0,)),
    values=Number(name="input_spectrum value", label="Value", help="", default=1.0, low=1e-15, high=1e15),
    weights=Number(name="input_spectrum weight", label="Weight", help="", default=1.0, low=0, high=1),
    most=100_000,
)

# The student

TASK = Choice(
    name="task",
    label="Task",
    help="Whether the label is the teacher's output or its sign.",
    default="regression",
    options={"regression": "Regression", "classification": "Classification"},
)
METHOD = Choice(
    name="method",
    label="Method",
    help="The method that learns from the samples.",
    default="ridge",
    options={
        "bayes_regression": "Bayes-optimal regression",
        "ridge": "Ridge",
        "kernel": "Kernel ridge",
        "random_features": "Random features",
        "bayes_classification": "Bayes-optimal classification",
        "ridge_classification": "Ridge classification",
        "logistic": "Logistic regression",
    },
)
METHODS = {
    "regression": ("bayes_regression", "ridge", "kernel", "random_features"),
    "classification": ("bayes_classification", "ridge_classification", "logistic"),
}
"""The methods of each task, with the Bayes-optimal one first."""
BAYES_METHODS = tuple(methods[0] for methods in METHODS.values())
FEATURE_METHODS = ("kernel", "random_features")

ALPHA = Number(
    name="alpha",
    label="Samples per dimension",
    help="The number of training samples over the input dimension, α = n/d.",
    default=2.0,
    low=0,
    high=1e15,
    slider=(0, 7),
)
WEIGHT_DECAY = Number(
    name="weight_decay",
    label="Weight decay λ",
    help="The penalty ½λ‖w‖² on a loss summed over samples, or 'optimal'. "
    "Only the kernel admits negative values.",
    default=OPTIMAL,
    low=-1e15,
    high=1e15,
    slider=(1e-3, 100),
    log=True,
    words=(OPTIMAL,),
)
WIDTH_RATIO = Number(
    name="width_ratio",
    label="Features per dimension",
    help="The number of random features over the input dimension, k/d.",
    default=3.0,
    low=1e-6,
    high=1e15,
    slider=(0.1, 10),
    log=True,
)
FEATURE_ACTIVATION = replace(
    ACTIVATION,
    name="feature_activation",
    label="Feature activation",
    help="The activation of the random features and of their kernel. Its mean is subtracted.",
)
FEATURE_GAIN = replace(
    GAIN, name="feature_gain", label="Feature gain", help="The factor g in the features' activation ψ(g·x)."
)
FEATURE_VARIANCE = replace(
    WEIGHT_VARIANCE,
    name="feature_variance",
    label="Feature weight variance",
    help="The variance of the random features' weights.",
)

# Sizes of the simulations

D = Number(
    name="d",
    label="Input dimension",
    help="The number of inputs in a simulation.",
    default=500,
    low=10,
    high=5000,
    whole=True,
    slider=(50, 1000),
)
TEACHER_WIDTH_RATIO = Number(
    name="teacher_width_ratio",
    label="Teacher units per dimension",
    help="The width of the simulated teacher's layers over the input dimension. No limit depends on it.",
    default=1.4,
    low=0.1,
    high=100,
    slider=(0.5, 4),
)
TEST_SAMPLES = Number(
    name="test_samples",
    label="Test samples",
    help="The number of new samples on which each trial is scored.",
    default=2000,
    low=10,
    high=1e6,
    whole=True,
)
INPUTS = Number(
    name="inputs",
    label="Inputs",
    help="The number of inputs over which the covariance of each layer is measured.",
    default=100_000,
    low=1000,
    high=1e7,
    whole=True,
)

# The experiment with of order d² samples

QUADRATIC_ACTIVATION = Choice(
    name="quadratic_activation",
    label="Activation",
    help="The activation of the teacher, the kernel and the trained network. It is not centred.",
    default="relu",
    options={"relu": "ReLU", "erf": "erf"},
)
QUADRATIC_D = replace(D, default=30, low=2, high=200, slider=(10, 60))
TEACHER_WIDTH = Number(
    name="teacher_width",
    label="Teacher's hidden units",
    help="The width of the teacher's one hidden layer.",
    default=20,
    low=1,
    high=1000,
    whole=True,
)
STUDENT_WIDTH = replace(
    TEACHER_WIDTH,
    name="student_width",
    label="Network's hidden units",
    help="The width of the network that is trained.",
    default=30,
)
SAMPLES = Number(
    name="samples",
    label="Training samples",
    help="The numbers of training samples n.",
    default=(225, 450, 900, 1350, 1800, 2700, 3600),
    low=10,
    high=10_000,
    whole=True,
)
EPOCHS = Number(
    name="epochs",
    label="Epochs",
    help="The number of passes of Adam over the samples, each in three batches.",
    default=2000,
    low=1,
    high=100_000,
    whole=True,
)

TEACHER_SETTINGS = (DEPTH, ACTIVATION, GAIN, WEIGHT_VARIANCE, LAYERS, READOUT_VARIANCE, NOISE, INPUT_SPECTRUM)
FEATURE_SETTINGS = (FEATURE_ACTIVATION, FEATURE_GAIN, FEATURE_VARIANCE)
SETTINGS: dict[str, Setting] = {
    setting.name: setting
    for setting in (
        *TEACHER_SETTINGS,
        *(TASK, METHOD, ALPHA, WEIGHT_DECAY, WIDTH_RATIO),
        *FEATURE_SETTINGS,
        QUADRATIC_ACTIVATION,
    )
}
"""What a preset or a link can hold, by name."""
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}
