"""The settings of training over time."""

from dataclasses import replace

from phasescope.settings import Choice, Number

FLOW = "flow"

TIME = Number(
    name="time",
    label="Training time",
    help="How long to train: the time τ of gradient flow, or the number of steps of SGD and Adam.",
    default=100.0,
    low=1e-6,
    high=1e12,
    slider=(1, 1e5),
    log=True,
)
TIMES = replace(TIME, low=0)
INIT = Number(
    name="init",
    label="Start size ε",
    help="The size of the weights at the start, on the scale of the target's values.",
    default=1e-3,
    low=1e-12,
    high=1e4,
    slider=(1e-8, 30),
    log=True,
)
CUTOFF = Number(
    name="cutoff",
    label="Cutoff b",
    help="What weight decay takes off each learned value: λ·d/(κ²·n_eff).",
    default=0.0,
    low=0,
    high=1e30,
)
SEED = Number(
    name="seed",
    label="Seed",
    help="Which data and start to draw. The data are those of this seed in a simulation.",
    default=0,
    low=0,
    high=1e6,
    whole=True,
    slider=(0, 20),
)
OPTIMIZER = Choice(
    name="optimizer",
    label="Optimizer",
    help="Gradient flow, which has no learning rate, or steps on mini-batches.",
    default=FLOW,
    options={FLOW: "Gradient flow", "sgd": "SGD", "adam": "Adam"},
)
LEARNING_RATE = Number(
    name="learning_rate",
    label="Learning rate",
    help="For SGD and Adam. A step of SGD lasts this long on the clock of gradient flow.",
    default=1e-3,
    low=0,
    high=1e6,
    above=True,
    log=True,
)
BATCH_SIZE = Number(
    name="batch_size",
    label="Batch size",
    help="For SGD and Adam: the samples in one step. From n on, every step uses them all.",
    default=64,
    low=1,
    high=1e9,
    whole=True,
    log=True,
)
