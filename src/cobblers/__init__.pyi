from . import diagnostics as diagnostics
from . import distributed as distributed
from .bagging.estimators import BaggingClassifier as BaggingClassifier
from .bagging.estimators import BaggingRegressor as BaggingRegressor
from .bagging.forests import ExtraTreesClassifier as ExtraTreesClassifier
from .bagging.forests import ExtraTreesRegressor as ExtraTreesRegressor
from .bagging.forests import RandomForestClassifier as RandomForestClassifier
from .bagging.forests import RandomForestRegressor as RandomForestRegressor
from .boosting.adaboost import AdaBoostClassifier as AdaBoostClassifier
from .boosting.adaboost import AdaBoostRegressor as AdaBoostRegressor
from .boosting.gradient import L2BoostRegressor as L2BoostRegressor
from .boosting.gradient import LogitBoostClassifier as LogitBoostClassifier
from .boosting.gradient_boosting.classic import (
    GradientBoostingClassifier as GradientBoostingClassifier,
)
from .boosting.gradient_boosting.classic import (
    GradientBoostingRegressor as GradientBoostingRegressor,
)
from .boosting.gradient_boosting.hist import (
    HistGradientBoostingClassifier as HistGradientBoostingClassifier,
)
from .boosting.gradient_boosting.hist import (
    HistGradientBoostingRegressor as HistGradientBoostingRegressor,
)
from .combining.dynamic import DynamicVotingClassifier as DynamicVotingClassifier
from .combining.dynamic import DynamicVotingRegressor as DynamicVotingRegressor
from .combining.stacking import StackingClassifier as StackingClassifier
from .combining.stacking import StackingRegressor as StackingRegressor
from .combining.voting import VotingClassifier as VotingClassifier
from .combining.voting import VotingRegressor as VotingRegressor
from .explanations.explanation import Explanation as Explanation
from .learners.kernel.estimators import KernelClassifier as KernelClassifier
from .learners.kernel.estimators import KernelRegressor as KernelRegressor
from .learners.linear.estimators import LinearClassifier as LinearClassifier
from .learners.linear.estimators import LinearRegressor as LinearRegressor
from .learners.neighbours.estimators import NeighborsClassifier as NeighborsClassifier
from .learners.neighbours.estimators import NeighborsRegressor as NeighborsRegressor
from .learners.net.estimators import NetClassifier as NetClassifier
from .learners.net.estimators import NetRegressor as NetRegressor
from .selection.blending import blend as blend
from .selection.comparison import compare as compare
from .storage.from_sklearn import from_sklearn as from_sklearn
from .storage.model_file.files import load as load
from .storage.model_file.files import read_notes as read_notes
from .storage.model_file.files import save as save
from .storage.onnx.export import to_onnx as to_onnx
from .storage.shap_export import to_shap as to_shap
from .trees.drawing.dot import export_graphviz as export_graphviz
from .trees.drawing.plot import plot_tree as plot_tree
from .trees.drawing.rules import export_text as export_text
from .trees.estimators import DecisionTreeClassifier as DecisionTreeClassifier
from .trees.estimators import DecisionTreeRegressor as DecisionTreeRegressor
from .trees.estimators import ExtraTreeClassifier as ExtraTreeClassifier
from .trees.estimators import ExtraTreeRegressor as ExtraTreeRegressor
from .trees.estimators import StumpClassifier as StumpClassifier
from .unsupervised.embedding import RandomTreesEmbedding as RandomTreesEmbedding
from .unsupervised.isolation import IsolationForest as IsolationForest
from .workflow.blend_files.blending import blend_files as blend_files
from .workflow.study.fitting import fit_table as fit_table
from .workflow.table_model.explaining import explain as explain
from .workflow.table_model.model import TableModel as TableModel

__version__: str
