from .inputs import ReadOptions as ReadOptions
from .problem.problem import pose_problem as pose_problem
from .study.study import Study as Study
from .table_model.evaluation import Evaluation as Evaluation
