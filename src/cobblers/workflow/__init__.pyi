from .applying.evaluation import Evaluation as Evaluation
from .choosing.study import Study as Study
from .posing.problem import pose_problem as pose_problem
from .read_options import ReadOptions as ReadOptions
