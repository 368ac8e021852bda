from .layer import Competitive as Competitive
from .lvq import LVQ as LVQ
from .som import SOM as SOM
