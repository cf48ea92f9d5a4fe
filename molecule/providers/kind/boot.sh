#!/bin/sh -e
# Process 1 of a node. There is no systemd, so no unit can touch the host's kernel or devices.
keep_running() {
  log=/var/log/$1.log
  while :; do "$@" >>"$log" 2>&1 || true; sleep 1; done
}

groups=/sys/fs/cgroup
if [ -e $groups/cgroup.controllers ]; then
  # In version 2, only a group that has no process can hand its controllers down.
  mkdir $groups/system
  echo 0 >$groups/system/cgroup.procs
  for controller in $(cat $groups/cgroup.controllers); do echo "+$controller" >$groups/cgroup.subtree_control; done
fi
mount --make-rshared /
mkdir -p /etc/cni/net.d
echo 1 >/proc/sys/net/ipv4/ip_forward
head -c 16 /dev/urandom | od -An -tx1 | tr -d ' ' >/etc/machine-id
echo "Reached target Multi-User System" # kind waits for these words of systemd's.

keep_running containerd &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
ctr --namespace=k8s.io images import $SHARED/first.tar
until [ -s /var/lib/kubelet/config.yaml ] && [ -s /var/lib/kubelet/kubeadm-flags.env ]; do sleep 0.2; done
. /var/lib/kubelet/kubeadm-flags.env
keep_running kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
