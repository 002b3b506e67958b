# Passing a bus at its stop. It may pull out, and a passenger may step out in front of it. The vehicle knows much and
# little is hidden: 72 observed values of 36 hidden states each. The figures are made up. 2,592 states.
name: bus_stop
discount: 0.95
step_seconds: 0.5
actions: [brake, hold, accelerate]
features:
  ego_x:
    values: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]  # the bus stands from 6 to 8, and its passengers cross at 9
    observed: true
    start: 0
    next:
      - {when: {next ego_v: 0}, then: same}
      - {when: {ego_x: 0, next ego_v: 1}, then: 1}
      - {when: {ego_x: 0, next ego_v: 2}, then: 2}
      - {when: {ego_x: 1, next ego_v: 1}, then: 2}
      - {when: {ego_x: 1, next ego_v: 2}, then: 3}
      - {when: {ego_x: 2, next ego_v: 1}, then: 3}
      - {when: {ego_x: 2, next ego_v: 2}, then: 4}
      - {when: {ego_x: 3, next ego_v: 1}, then: 4}
      - {when: {ego_x: 3, next ego_v: 2}, then: 5}
      - {when: {ego_x: 4, next ego_v: 1}, then: 5}
      - {when: {ego_x: 4, next ego_v: 2}, then: 6}
      - {when: {ego_x: 5, next ego_v: 1}, then: 6}
      - {when: {ego_x: 5, next ego_v: 2}, then: 7}
      - {when: {ego_x: 6, next ego_v: 1}, then: 7}
      - {when: {ego_x: 6, next ego_v: 2}, then: 8}
      - {when: {ego_x: 7, next ego_v: 1}, then: 8}
      - {when: {ego_x: 7, next ego_v: 2}, then: 9}
      - {when: {ego_x: 8, next ego_v: 1}, then: 9}
      - {when: {ego_x: 8, next ego_v: 2}, then: 10}
      - {when: {ego_x: 9, next ego_v: 1}, then: 10}
      - {then: 11}
  ego_v:
    values: [0, 1, 2]
    observed: true
    start: 2
    next:
      - {when: {ego_v: 2, action: brake}, then: 1}
      - {when: {action: brake}, then: 0}
      - {when: {ego_v: 0, action: accelerate}, then: 1}
      - {when: {action: accelerate}, then: 2}
      - {then: same}
  tailgated:
    values: [no, yes]
    observed: true
    start: no
    next:
      - {when: {tailgated: no}, then: {no: 0.9, yes: 0.1}}
      - {then: {no: 0.15, yes: 0.85}}
  bus:
    label: the bus
    values: [boarding, ready, leaving]
    start: {boarding: 0.7, ready: 0.3}
    next:
      - {when: {bus: boarding}, then: {boarding: 0.92, ready: 0.08}}
      - {when: {bus: ready, driver: careful, ego_x: [4, 5, 6, 7, 8]}, then: {ready: 0.98, leaving: 0.02}}
      - {when: {bus: ready}, then: {ready: 0.7, leaving: 0.3}}
      - {then: {leaving: 0.7, boarding: 0.3}}  # the next one has come
  driver:
    label: the bus driver
    values: [careful, hurried]
    start: {careful: 0.7, hurried: 0.3}
    next: same
  passenger:
    label: the passenger
    values: [none, alighting, behind, peering, crossing, across]
    start: {none: 0.7, alighting: 0.2, behind: 0.1}
    next:
      - {when: {passenger: [none, across], bus: boarding}, then: {none: 0.96, alighting: 0.04}}
      - {when: {passenger: [none, across]}, then: none}
      - {when: {passenger: alighting}, then: {alighting: 0.4, behind: 0.3, none: 0.3}}
      - {when: {passenger: behind}, then: {behind: 0.4, peering: 0.5, crossing: 0.1}}
      - {when: {passenger: peering}, then: {peering: 0.5, crossing: 0.5}}
      - {then: {crossing: 0.5, across: 0.5}}
sensors:
  indicator:
    values: [dark, blinking]
    reads:
      - {when: {bus: boarding}, then: {dark: 0.95, blinking: 0.05}}
      - {when: {driver: careful}, then: {dark: 0.1, blinking: 0.9}}
      - {then: {dark: 0.6, blinking: 0.4}}
  camera:
    values: [nobody, feet, person]
    reads:
      - {when: {passenger: [crossing, across]}, then: {nobody: 0.05, person: 0.95}}
      - {when: {passenger: peering}, then: {nobody: 0.3, feet: 0.3, person: 0.4}}
      - {when: {passenger: behind, ego_x: [5, 6, 7, 8]}, then: {nobody: 0.6, feet: 0.4}}
      - {then: {nobody: 0.96, feet: 0.04}}
rewards:
  time:
    - {when: {ego_x: {not: 11}}, value: -1, says: losing time}
  follower:
    - {when: {ego_x: {not: 11}, tailgated: yes, ego_v: 2, action: brake}, value: -3, says: startling the follower}
  bus:
    - {when: {ego_x: [6, 7, 8], ego_v: [1, 2], bus: leaving}, value: -40, says: being squeezed by the bus}
  passenger:
    - {when: {ego_x: 9, ego_v: [1, 2], passenger: crossing}, value: -120, says: endangering the passenger}
    - {when: {ego_x: 8, ego_v: 2, action: [hold, accelerate], passenger: crossing}, value: -120, says: endangering the passenger}
    - {when: {ego_x: 8, ego_v: 1, action: accelerate, passenger: crossing}, value: -120, says: endangering the passenger}
