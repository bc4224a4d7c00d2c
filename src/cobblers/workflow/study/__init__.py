"""Size, compare, choose, calibrate and refit the candidates for a problem."""
