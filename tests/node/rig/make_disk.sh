#!/usr/bin/env bash
# Makes the guest's disk, kernel and initrd. The guest has no mirror, so apt's cache gets what the .deb depends on.
# usage: make_disk.sh FOLDER DEPENDS PROGRAM...
set -euo pipefail

folder=$1 depends=$2
cd "$folder"
mkdir -p added/usr/local/bin added/root/.ssh
cp -r "$(dirname "$0")/root/." added
cp "${@:3}" added/usr/local/bin
ssh-keygen -q -t ed25519 -N '' -C '' -f key
mv key.pub added/root/.ssh/authorized_keys
chmod -R u=rwX,go=rX added
tar -cf added.tar --owner=0 --group=0 -C added .

cat >added/finish <<END
apt-get satisfy --download-only --install-recommends -y -qq '$depends'
ln -sf /usr/share/zoneinfo/Asia/Kathmandu /etc/localtime
systemctl --quiet enable systemd-networkd
systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer
echo guest >/etc/hostname
echo '127.0.0.1 localhost guest' >/etc/hosts
: >/etc/resolv.conf
END
# shellcheck disable=SC2016  # mmdebstrap gives its hooks $1
mmdebstrap --quiet --variant=apt --skip=cleanup/apt \
  --include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,openssh-server,e2fsprogs,tzdata,ca-certificates,curl \
  --include=containerd,runc,containernetworking-plugins,iptables,pigz \
  --customize-hook='tar-in added.tar /' --customize-hook='upload added/finish /finish' \
  --customize-hook='chroot "$1" sh -e /finish >/dev/null' bookworm root.tar

mkdir root
fakeroot sh -ec 'tar -xpf root.tar -C root && /usr/sbin/mke2fs -q -t ext4 -d root disk 20G' >/dev/null
cp root/boot/vmlinuz-* kernel
cp root/boot/initrd.img-* initrd
rm -rf root root.tar added added.tar
