"""Messages, TF, QoS and vendors' types, to and from plain values."""
