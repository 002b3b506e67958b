# Road works that leave one lane. A worker with a sign lets one side through at a time, and a digger may swing out.
# 16 observed values of 144 hidden states each. The figures are made up. 2,304 states.
name: roadworks
discount: 0.95
step_seconds: 1
actions: [brake, creep, drive]
features:
  ego:
    values: [far, near, sign, entry, digger, exit, clear, done]
    observed: true
    start: far
    next:
      - {when: {ego: [clear, done]}, then: done}
      - {when: {action: brake}, then: same}
      - {when: {ego: far, action: creep}, then: {far: 0.5, near: 0.5}}
      - {when: {ego: far}, then: near}
      - {when: {ego: near, action: creep}, then: {near: 0.5, sign: 0.5}}
      - {when: {ego: near}, then: sign}
      - {when: {ego: sign, action: creep}, then: {sign: 0.5, entry: 0.5}}
      - {when: {ego: sign}, then: entry}
      - {when: {ego: entry, action: creep}, then: {entry: 0.5, digger: 0.5}}
      - {when: {ego: entry}, then: digger}
      - {when: {ego: digger, action: creep}, then: {digger: 0.5, exit: 0.5}}
      - {when: {ego: digger}, then: exit}
      - {then: clear}
  dust:
    values: [thin, thick]
    observed: true
    start: thin
    next:
      - {when: {arm: [digging, swinging]}, then: {thin: 0.6, thick: 0.4}}
      - {then: {thin: 0.95, thick: 0.05}}
  sign:
    label: the worker's sign
    values: [stop, turning, go]
    start: {stop: 0.55, turning: 0.05, go: 0.4}
    next:
      - {when: {sign: stop, lane: empty}, then: {stop: 0.75, turning: 0.25}}
      - {when: {sign: stop}, then: stop}
      - {when: {sign: turning}, then: go}
      - {then: {stop: 0.06, go: 0.94}}
  lane:
    label: the open lane
    values: [empty, entering, midway, leaving]
    start: {empty: 0.6, entering: 0.15, midway: 0.15, leaving: 0.1}
    next:
      - {when: {lane: empty, sign: stop}, then: {empty: 0.7, entering: 0.3}}
      - {when: {lane: empty}, then: {empty: 0.995, entering: 0.005}}
      - {when: {lane: entering}, then: {entering: 0.3, midway: 0.7}}
      - {when: {lane: midway}, then: {midway: 0.3, leaving: 0.7}}
      - {then: empty}
  arm:
    label: the digger's arm
    values: [parked, digging, swinging, over_lane]
    start: {parked: 0.5, digging: 0.4, swinging: 0.05, over_lane: 0.05}
    next:
      - {when: {arm: parked}, then: {parked: 0.92, digging: 0.08}}
      - {when: {arm: digging}, then: {parked: 0.08, digging: 0.77, swinging: 0.15}}
      - {when: {arm: swinging}, then: {digging: 0.3, over_lane: 0.7}}
      - {then: {digging: 0.6, over_lane: 0.4}}
  labourer:
    label: the labourer
    values: [in_trench, at_cones, on_lane]
    start: {in_trench: 0.7, at_cones: 0.25, on_lane: 0.05}
    next:
      - {when: {labourer: in_trench}, then: {in_trench: 0.93, at_cones: 0.07}}
      - {when: {labourer: at_cones}, then: {in_trench: 0.25, at_cones: 0.65, on_lane: 0.1}}
      - {then: {at_cones: 0.6, on_lane: 0.4}}
sensors:
  camera:
    values: [red, green]
    reads:
      - {when: {ego: [entry, digger, exit, clear, done]}, then: uniform}
      - {when: {sign: turning}, then: uniform}
      - {when: {sign: stop, dust: thin}, then: {red: 0.95, green: 0.05}}
      - {when: {sign: stop}, then: {red: 0.75, green: 0.25}}
      - {when: {dust: thin}, then: {red: 0.05, green: 0.95}}
      - {then: {red: 0.25, green: 0.75}}
  lidar:
    values: [free, vehicle, obstacle]
    reads:
      - {when: {lane: [midway, leaving]}, then: {free: 0.05, vehicle: 0.9, obstacle: 0.05}}
      - {when: {ego: [entry, digger], arm: [swinging, over_lane]}, then: {free: 0.15, obstacle: 0.85}}
      - {when: {ego: [entry, digger, exit], labourer: on_lane}, then: {free: 0.1, obstacle: 0.9}}
      - {then: {free: 0.94, vehicle: 0.02, obstacle: 0.04}}
rewards:
  time:
    - {when: {ego: {not: done}}, value: -1, says: losing time}
  rules:
    - {when: {ego: sign, sign: stop, action: [creep, drive]}, value: -30, says: passing the stop sign}
  oncoming:
    - {when: {ego: [entry, digger, exit], lane: [midway, leaving]}, value: -25, says: blocking an oncoming car}
  site:
    - {when: {ego: digger, arm: over_lane, action: drive}, value: -60, says: hitting the digger's arm}
    - {when: {ego: exit, labourer: on_lane, action: drive}, value: -120, says: endangering the labourer}
    - {when: {ego: exit, labourer: on_lane, action: creep}, value: -20, says: crowding the labourer}
