# yaml-language-server: $schema=../model.schema.json
# A pedestrian near a crossing. One who means to cross steps off the kerb, sooner if distracted. The vehicle
# sees roughly where they are, and a glance hints that they are attentive and mean to cross.
name: pedestrian
discount: 0.95
actions: [stop, edge, go]
doing: {stop: waiting, edge: edging forward, go: going}
caution: {stop: 2, edge: 1, go: 0}
step_seconds: 0.8

features:
  ego:
    label: the vehicle
    values: [approach, crossing, done]
    says: {approach: approaching, crossing: at the crossing, done: past}
    observed: true
    start: approach
    next:
      - {when: {ego: approach, action: go}, then: crossing}
      - {when: {ego: approach, action: edge}, then: {approach: 0.4, crossing: 0.6}}
      - {when: {ego: crossing, action: go}, then: done}
      - {then: same}
  place:
    label: the pedestrian
    values: [kerb, road, gone]
    says: {kerb: on the kerb, road: in the road, gone: out of the way}
    start: {kerb: 0.7, road: 0.15, gone: 0.15}
    next:
      - {when: {place: kerb, intent: stay}, then: {kerb: 0.8, gone: 0.2}}
      - {when: {place: kerb, attention: distracted}, then: {kerb: 0.4, road: 0.6}}
      - {when: {place: kerb, action: stop}, then: {kerb: 0.5, road: 0.5}}
      - {when: {place: kerb}, then: {kerb: 0.9, road: 0.1}}
      - {when: {place: road}, then: {road: 0.65, gone: 0.35}}
      - {then: gone}
  intent:
    label: the pedestrian's intent
    values: [stay, cross]
    says: {stay: to stay, cross: to cross}
    start: {stay: 0.55, cross: 0.45}
    next: same
  attention:
    label: the pedestrian's attention
    values: [attentive, distracted]
    says: {attentive: on the traffic, distracted: elsewhere}
    start: {attentive: 0.7, distracted: 0.3}
    next: same

sensors:
  see_place:
    values: [kerb, road, gone]
    reads:
      - {when: {action: go}, then: {same as place: 0.55, uniform: 0.45}}
      - {when: {action: edge}, then: {same as place: 0.94, uniform: 0.06}}
      - {then: {same as place: 0.85, uniform: 0.15}}
  see_glance:
    values: [no, yes]
    reads:
      - {when: {place: {not: kerb}}, then: no}
      - {when: {attention: distracted}, then: {no: 0.9, yes: 0.1}}
      - {when: {intent: cross}, then: {no: 0.2, yes: 0.8}}
      - {when: {intent: stay}, then: {no: 0.7, yes: 0.3}}

rewards:
  time:
    - {when: {ego: {not: done}}, value: -1, says: losing time}
  progress:
    - {when: {ego: crossing, action: go}, value: 10, says: passing the crossing}
  collision:
    - {when: {ego: crossing, action: go, place: road}, value: -200, says: hitting the pedestrian}
  near_miss:
    - when: {ego: crossing, action: go, place: kerb, intent: cross, attention: distracted}
      value: -50
      says: passing a pedestrian who is about to step out
  courtesy:
    - {when: {ego: crossing, action: go, place: kerb, intent: cross}, value: -10, says: failing to give way}
    - {when: {ego: approach, action: go, place: road}, value: -4, says: crowding the pedestrian}
    - {when: {ego: crossing, action: edge, place: road}, value: -4, says: crowding the pedestrian}
    - {when: {ego: crossing, action: edge}, value: -0.3, says: creeping at the crossing}
