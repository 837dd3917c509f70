"""The dashboard as a Panel component.

`board` is the component, and `screen` one display of it, made of `controls` and `plots`. What the visitor
does goes to a `session` as events, which change its `state`; the `frames` that come back say what to show.
Those three know no widget.
"""
