"""The trainers of the shallow networks, with their data, certificates and costs."""
