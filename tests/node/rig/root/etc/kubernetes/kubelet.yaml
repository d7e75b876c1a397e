apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
clusterDomain: cluster.local
clusterDNS: [192.0.2.15]
authentication:
  x509: {clientCAFile: /etc/kubernetes/ca.crt}
volumeStatsAggPeriod: 10s  # so that an eviction for a full volume comes sooner
