#!/bin/sh
# enter.sh BASE SCRATCH INIT [SOURCE TARGET]…, as PID 1 of new namespaces: makes a system from BASE
# whose changes stay in memory, mounts each SOURCE in it read-only, and starts INIT there.
set -eu
base=$1 scratch=$2 init=$3
shift 3

ip link set lo up
echo node17 >/proc/sys/kernel/hostname
mount -t tmpfs scratch "$scratch"
cd "$scratch"
mkdir upper work root
mount -t overlay -o "lowerdir=$base,upperdir=upper,workdir=work" overlay root
cd root
echo node17 >etc/hostname
echo "127.0.0.1 localhost node17" >etc/hosts
: >etc/resolv.conf

mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
for folder in dev run tmp; do mount -t tmpfs -o mode=755 "$folder" "$folder"; done
mkdir dev/pts dev/shm
chmod 1777 tmp dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev/
# With the mode that udev would give it.
[ ! -e /dev/fuse ] || { cp -a /dev/fuse dev/ && chmod 666 dev/fuse; }
while [ $# -gt 0 ]; do
  mkdir -p "./$2"
  mount --bind -o ro "$1" "./$2"
  shift 2
done
mount -t cgroup2 cgroup2 sys/fs/cgroup
# With these read-only, systemd leaves the kernel's settings alone.
[ "$init" != systemd ] || mount --bind -o ro proc/sys proc/sys

mkdir .outside
pivot_root . .outside
cd /
/bin/umount --lazy /.outside
echo ready
exec >/dev/null 2>&1
[ "$init" = systemd ] || exec /bin/bash -c 'read -r'
exec env -i container=kernwire-test /usr/bin/setpriv \
  --bounding-set=-audit_control,-audit_read,-sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog \
  /lib/systemd/systemd --unit=multi-user.target
