"""One open page: its state, the events that change it and the frames that it is sent."""
