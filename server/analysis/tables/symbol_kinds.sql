-- Which symbols of a table's processes are the user's own code. A stack's site is its innermost frame of the lowest `tier`:
--   1  the user's Python code                      5  a library's Python code, or a node of PyTorch's backward pass
--   2  the user's native code, with a source file  6  any other with a name
--   3  the user's, with only a name                7  any other
--   4  the user's, with only a library
-- PyTorch's traces give paths from the folder on sys.path, so Python's own modules are also known by name.
-- uses: derived.census
CREATE MACRO symbol_kinds(source) AS TABLE
WITH judged AS (
  SELECT *, parse_filename(library) AS library_name,
    CASE
      WHEN language = 'python' THEN file IS NULL
        OR regexp_matches(file, '(^|-packages/|/pytorch/)(torch|torchgen|functorch|triton)/|torchinductor_|/lib/kernwire/|'
                                '^<(frozen|eval_with_key)|^(asyncio|collections|concurrent|ctypes|importlib|json|logging|'
                                'multiprocessing|re|unittest)/|^(_weakrefset|abc|contextlib|copy|dataclasses|enum|functools|'
                                'inspect|os|pickle|queue|runpy|selectors|socket|subprocess|threading|typing|warnings|weakref)\.py$')
        OR (regexp_matches(file, '/lib(64)?/python3[.0-9t]*/') AND NOT contains(file, '-packages/'))
      ELSE regexp_matches(concat(library_name),
             '^(lib(torch|c10|shm|caffe2|cuda|cublas|cudnn|cufft|curand|cusolver|cusparse|cupti|nccl|nv|amdhip|hsa|roc|python|'
             'mpi|fabric|uc[mpst]\.|ibverbs|kernwire|ToolsInjection)|lib(c|m|dl|rt|pthread|gomp|gcc_s|stdc\+\+|c\+\+|ffi)[-.]|ld[-.]|python[.0-9t]*$|'
             '(_C|_ctypes)\.cpython|__triton_launcher|linux-vdso|\[)')
        OR regexp_matches(concat(function),
             '^(\w+ )?(_start$|__libc_|__cudart|libcudart_static|__(wrapper__)?device_stub|cu(da)?[A-Z]|'
             'NSYS_|\[|(std|__gnu_cxx|cudart|at|c10|torch|pybind11|thrust|cub)::)')
        OR regexp_matches(concat(file), '^/usr/include/|/cuda[^/]*/(targets/[^/]+/)?include/|/torch/include/|\.stub\.c$')
        -- nvcc gives each kernel a host function of the same name, which only launches it.
        OR replace(concat(function), ' ', '') IN (SELECT unnest([replace(name, ' ', ''), short_name]) FROM derived.work_names WHERE is_kernel)
    END IS TRUE AS is_library
  FROM snapshot.symbols SEMI JOIN query_table(source) USING (process)
)
SELECT process, frame, language, function, file, line, library_name AS library,
  CASE
    WHEN NOT is_library AND file <> '<string>' THEN if(language = 'python', 1, 2)
    WHEN NOT is_library AND function IS NOT NULL THEN 3
    WHEN NOT is_library AND library IS NOT NULL THEN 4
    WHEN language = 'python' AND file IS NOT NULL OR function LIKE 'torch::autograd::%::apply%' THEN 5
    -- nsys writes a remark such as [Max depth] in the place of a frame.
    WHEN NOT starts_with(function, '[') THEN 6
    ELSE 7
  END AS tier
FROM judged
