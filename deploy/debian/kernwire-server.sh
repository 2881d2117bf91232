unit=kernwire-server.service
user=kernwire
home=/var/lib/kernwire
groups=
data=$home
secret=$home/admin.token
