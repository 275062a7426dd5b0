"""The layers that bring data into a net, and what they share."""
