unit=kernwire-agent.service
# The user that launched programs run as. On some distributions the GPUs belong to these groups.
user=kernwire-job
home=/var/lib/kernwire-job
groups="video render"
data="$home /var/spool/kernwire /var/lib/kernwire-agent"
secrets=/etc/kernwire/agent.token
