-- Whether a call of this name launches a kernel or a graph.
CREATE MACRO launches_kernels(name) AS
  contains(name, 'LaunchKernel') OR contains(name, 'LaunchCooperativeKernel') OR contains(name, 'GraphLaunch')
