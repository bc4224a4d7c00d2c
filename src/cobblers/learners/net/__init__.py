"""The neural net: its shape, its fitted function, its training and its estimators."""
