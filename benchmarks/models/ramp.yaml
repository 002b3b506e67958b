# Merging from a ramp that ends. The follower in the next lane answers our indicator by its temper, the leader may
# brake, and the road may be wet. Here the others react to us. The figures are made up. 3,456 states.
name: ramp
discount: 0.95
step_seconds: 1
actions: [follow, signal, slow, merge]
features:
  ramp:
    values: [0, 1, 2, 3, 4, 5, 6, 7]  # at 7 it has ended, and the vehicle stands
    observed: true
    start: 0
    next:
      - {when: {ramp: 7}, then: same}
      - {when: {ramp: 0, action: slow}, then: {0: 0.5, 1: 0.5}}
      - {when: {ramp: 0}, then: 1}
      - {when: {ramp: 1, action: slow}, then: {1: 0.5, 2: 0.5}}
      - {when: {ramp: 1}, then: 2}
      - {when: {ramp: 2, action: slow}, then: {2: 0.5, 3: 0.5}}
      - {when: {ramp: 2}, then: 3}
      - {when: {ramp: 3, action: slow}, then: {3: 0.5, 4: 0.5}}
      - {when: {ramp: 3}, then: 4}
      - {when: {ramp: 4, action: slow}, then: {4: 0.5, 5: 0.5}}
      - {when: {ramp: 4}, then: 5}
      - {when: {ramp: 5, action: slow}, then: {5: 0.5, 6: 0.5}}
      - {when: {ramp: 5}, then: 6}
      - {when: {ramp: 6, action: slow}, then: {6: 0.5, 7: 0.5}}
      - {when: {ramp: 6}, then: 7}
  lane:
    values: [ramp, straddling, merged]
    observed: true
    start: ramp
    next:
      - {when: {lane: ramp, action: merge}, then: straddling}
      - {when: {lane: straddling, action: merge}, then: merged}
      - {when: {lane: merged}, then: same}
      - {then: ramp}
  gap:
    label: the gap to the follower
    values: [beside, 5, 10, 15, 20, 30]
    start: {beside: 0.1, 5: 0.2, 10: 0.25, 15: 0.2, 20: 0.15, 30: 0.1}
    next:
      - {when: {gap: beside}, then: {beside: 0.6, 10: 0.1, 20: 0.15, 30: 0.15}}  # it passes, and another follows
      - {when: {gap: 5, temper: kind, action: [signal, merge]}, then: {5: 0.3, 10: 0.7}}
      - {when: {gap: 5, temper: pushy, action: [signal, merge]}, then: {beside: 0.6, 5: 0.4}}
      - {when: {gap: 5, action: slow}, then: {beside: 0.7, 5: 0.3}}
      - {when: {gap: 5}, then: {beside: 0.15, 5: 0.85}}
      - {when: {gap: 10, temper: kind, action: [signal, merge]}, then: {10: 0.3, 15: 0.7}}
      - {when: {gap: 10, temper: pushy, action: [signal, merge]}, then: {5: 0.6, 10: 0.4}}
      - {when: {gap: 10, action: slow}, then: {5: 0.7, 10: 0.3}}
      - {when: {gap: 10}, then: {5: 0.15, 10: 0.85}}
      - {when: {gap: 15, temper: kind, action: [signal, merge]}, then: {15: 0.3, 20: 0.7}}
      - {when: {gap: 15, temper: pushy, action: [signal, merge]}, then: {10: 0.6, 15: 0.4}}
      - {when: {gap: 15, action: slow}, then: {10: 0.7, 15: 0.3}}
      - {when: {gap: 15}, then: {10: 0.15, 15: 0.85}}
      - {when: {gap: 20, temper: kind, action: [signal, merge]}, then: {20: 0.3, 30: 0.7}}
      - {when: {gap: 20, temper: pushy, action: [signal, merge]}, then: {15: 0.6, 20: 0.4}}
      - {when: {gap: 20, action: slow}, then: {15: 0.7, 20: 0.3}}
      - {when: {gap: 20}, then: {15: 0.15, 20: 0.85}}
      - {when: {gap: 30, temper: kind, action: [signal, merge]}, then: {30: 1.0}}
      - {when: {gap: 30, temper: pushy, action: [signal, merge]}, then: {20: 0.6, 30: 0.4}}
      - {when: {gap: 30, action: slow}, then: {20: 0.7, 30: 0.3}}
      - {when: {gap: 30}, then: {20: 0.15, 30: 0.85}}
  temper:
    label: the follower's temper
    values: [kind, distracted, pushy]
    start: {kind: 0.5, distracted: 0.3, pushy: 0.2}
    next:
      - {when: {gap: beside}, then: {kind: 0.5, distracted: 0.3, pushy: 0.2}}
      - {when: {temper: distracted, action: signal}, then: {distracted: 0.7, kind: 0.3}}
      - {then: same}
  leader:
    label: the leader
    values: [far, near, slowing, braking]
    start: {far: 0.6, near: 0.3, slowing: 0.1}
    next:
      - {when: {leader: far}, then: {far: 0.9, near: 0.1}}
      - {when: {leader: near, action: slow}, then: {far: 0.6, near: 0.4}}
      - {when: {leader: near}, then: {far: 0.15, near: 0.7, slowing: 0.15}}
      - {when: {leader: slowing}, then: {near: 0.4, slowing: 0.3, braking: 0.3}}
      - {then: {near: 0.6, braking: 0.4}}
  road:
    label: the road's grip
    values: [dry, wet]
    start: {dry: 0.8, wet: 0.2}
    next: same
sensors:
  rear_radar:
    values: [short, middling, long]
    reads:
      - {when: {gap: [beside, 5]}, then: {short: 0.85, middling: 0.15}}
      - {when: {gap: 10}, then: {short: 0.35, middling: 0.6, long: 0.05}}
      - {when: {gap: 15}, then: {short: 0.05, middling: 0.6, long: 0.35}}
      - {then: {middling: 0.15, long: 0.85}}
  brake_light:
    values: [dark, lit]
    reads:
      - {when: {leader: braking}, then: {dark: 0.05, lit: 0.95}}
      - {when: {leader: slowing}, then: {dark: 0.5, lit: 0.5}}
      - {then: {dark: 0.97, lit: 0.03}}
rewards:
  time:
    - {when: {lane: {not: merged}, ramp: 7}, value: -3, says: standing at the end of the ramp}
    - {when: {lane: {not: merged}, ramp: {not: 7}}, value: -0.5, says: staying on the ramp}
  follower:
    - {when: {lane: straddling, gap: beside}, value: -60, says: crowding the follower}
    - {when: {lane: straddling, action: merge, gap: 5}, value: -30, says: making the follower brake}
    - {when: {lane: straddling, action: merge, gap: 10, road: wet}, value: -30, says: making the follower brake}
  leader:
    - {when: {lane: straddling, action: merge, leader: braking}, value: -25, says: running up on the leader}
    - {when: {lane: straddling, action: merge, leader: slowing, road: wet}, value: -25, says: running up on the leader}
