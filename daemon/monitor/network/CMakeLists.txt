target_sources(wgd_monitor PRIVATE
  firewall.c from_hooks.c interface.c keeper.c made.c marks.c mtu.c notices.c pass.c survey.c
  gateway/forwarding.c gateway/gateway.c gateway/rules.c
  plan/intent.c plan/item.c plan/plan.c)
