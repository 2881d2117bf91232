unit=kernwire-server.service
user=kernwire
home=/var/lib/kernwire
groups=
data=$home
secrets="$home/admin.token /etc/kernwire/server.env"
