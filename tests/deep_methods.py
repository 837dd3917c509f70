"""The deep page's methods: what their series are called, and what the library says of them."""

from phasescope import deep
from phasescope_app.pages import PAGES

DEEP = PAGES["deep"]
NAMES = {
    "bayes_regression": "Bayes-optimal",
    "ridge": "Ridge",
    "kernel": "Kernel ridge",
    "random_features": "Random features",
    "bayes_classification": "Bayes-optimal",
    "ridge_classification": "Ridge",
    "logistic": "Logistic",
}
MAIN, TANH = deep.Teacher([deep.Layer("tanh", 2.0)] * 2), deep.Layer("tanh", 2.0)


def theory(values, method, **changes):
    values = {**DEEP.defaults, **values, **changes}
    teacher, features = deep.build({name: value for name, value in values.items() if name not in changes})
    return deep.error(
        teacher, method, values["alpha"], values["weight_decay"], features, values["width_ratio"]
    )
