from .bundle import export_files as export_files
from .c import c_files as c_files
from .c import export_c as export_c
from .fmu import export_fmu as export_fmu
from .formulas import formula as formula
from .onnx_graph import export_onnx as export_onnx
from .st import export_st as export_st
from .st import st_files as st_files
