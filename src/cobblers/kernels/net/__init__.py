"""Training and running a neural net, in float32."""
