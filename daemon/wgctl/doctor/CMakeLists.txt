target_sources(wgd_wgctl PRIVATE
  check.c doctor.c
  core/findings.c core/subject.c
  firewall/gateway.c firewall/ruleset.c firewall/trial.c firewall/xtables.c
  host/checks.c host/file.c host/neighbours.c host/routing.c
  peers/diagnose.c peers/examination.c peers/forwarding.c peers/probe.c peers/target.c
  peers/tcp.c)
