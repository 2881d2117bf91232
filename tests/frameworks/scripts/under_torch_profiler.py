"""under_torch_profiler.py FOLDER SCRIPT [ARGUMENT...]: writes a trace of the whole script to FOLDER/RANK.json."""

import os
import runpy
import sys
import time

import torch
from torch.profiler import ProfilerActivity, profile

folder, sys.argv = sys.argv[1], sys.argv[2:]
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    runpy.run_path(sys.argv[0], run_name="__main__")
    torch.cuda.synchronize()
    # It drops a kernel that seems to end after it has stopped, and the two clocks differ a little.
    time.sleep(0.1)
profiler.export_chrome_trace(os.path.join(folder, f"{os.environ.get('RANK', 0)}.json"))
