/** A policy with every key. */
export const POLICY = `# The site's policy
[[nodes]]
hosts = "n[1-32],gpu-17"
gpus = 8
nics = 8
min_driver = "570.133"
vbios = ["96.00.99.00.01"]
nic_firmware = ["28.39.1002"]

[[nodes]]
product = "H100"
power_limit_watts = 700
ecc = true
fail = ["acs"]
warn = ["nvlink"]
skip = ["iommu"]
require = ["gpu-recovery"]

[[silence]]
check = "gpu-memory"
hosts = "gpu-17"
part = "GPU3"
reason = "on order, ticket 4711"
until = 2027-01-31

[slurm]
resume = true
`;
