from .problem.problem import pose_problem as pose_problem
from .read_options import ReadOptions as ReadOptions
from .study.study import Study as Study
from .table_model.evaluation import Evaluation as Evaluation
