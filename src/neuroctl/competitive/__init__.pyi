from neuroctl.competitive.layer import Competitive as Competitive
from neuroctl.competitive.lvq import LVQ as LVQ
from neuroctl.competitive.som import SOM as SOM
