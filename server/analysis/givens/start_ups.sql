-- uses: gpu_users, with_first_step
SELECT session, process, device, first_ns, first_step_ns - 1, first_step_ns
FROM with_first_step('gpu_users') WHERE first_step_ns > first_ns
