"""Gradient boosting's tree grower: fixed bins, integer sums, and threads inside one tree."""
