# Overtaking a lorry on a country road. It hides the oncoming lane until the vehicle edges out, and may turn off
# by itself. Much is hidden: 12 observed values of 252 hidden states each. The figures are made up. 3,024 states.
name: overtake
discount: 0.95
step_seconds: 1
actions: [follow, edge_out, pass]
features:
  ego:
    values: [behind, peeking, out, alongside, ahead, done]
    observed: true
    start: behind
    next:
      - {when: {ego: [ahead, done]}, then: done}
      - {when: {ego: [behind, peeking], lorry: turning}, then: done}
      - {when: {ego: alongside, action: pass}, then: ahead}
      - {when: {ego: alongside}, then: out}
      - {when: {ego: out, action: pass, lorry: fast}, then: {out: 0.5, alongside: 0.5}}
      - {when: {ego: out, action: pass}, then: alongside}
      - {when: {action: pass}, then: out}
      - {when: {action: edge_out}, then: peeking}
      - {then: behind}
  road:
    values: [straight, bend]
    observed: true
    start: straight
    next:
      - {when: {road: straight}, then: {straight: 0.9, bend: 0.1}}
      - {then: {straight: 0.3, bend: 0.7}}
  oncoming:
    label: the oncoming car's distance
    values: [none, 250, 200, 150, 100, 50, level]
    start: {none: 0.6, 250: 0.1, 200: 0.1, 150: 0.1, 100: 0.1}
    next:
      - {when: {oncoming: [none, level], traffic: dense}, then: {none: 0.6, 250: 0.4}}
      - {when: {oncoming: [none, level]}, then: {none: 0.9, 250: 0.1}}
      - {when: {oncoming: 250, pace: slow}, then: {250: 0.4, 200: 0.6}}
      - {when: {oncoming: 250, pace: speeding}, then: {200: 0.5, 150: 0.5}}
      - {when: {oncoming: 250}, then: 200}
      - {when: {oncoming: 200, pace: slow}, then: {200: 0.4, 150: 0.6}}
      - {when: {oncoming: 200, pace: speeding}, then: {150: 0.5, 100: 0.5}}
      - {when: {oncoming: 200}, then: 150}
      - {when: {oncoming: 150, pace: slow}, then: {150: 0.4, 100: 0.6}}
      - {when: {oncoming: 150, pace: speeding}, then: {100: 0.5, 50: 0.5}}
      - {when: {oncoming: 150}, then: 100}
      - {when: {oncoming: 100, pace: slow}, then: {100: 0.4, 50: 0.6}}
      - {when: {oncoming: 100}, then: 50}
      - {then: level}
  pace:
    label: the oncoming car's speed
    values: [slow, usual, speeding]
    start: {slow: 0.2, usual: 0.6, speeding: 0.2}
    next:
      - {when: {oncoming: [none, level]}, then: {slow: 0.2, usual: 0.6, speeding: 0.2}}
      - {then: same}
  traffic:
    label: the traffic
    values: [light, dense]
    start: {light: 0.6, dense: 0.4}
    next: {same as traffic: 0.96, uniform: 0.04}
  lorry:
    label: the lorry
    values: [slow, steady, fast, seeking, slowing, turning]
    start: {slow: 0.3, steady: 0.4, fast: 0.2, seeking: 0.1}
    next:
      - {when: {lorry: slow}, then: {slow: 0.85, steady: 0.1, seeking: 0.05}}
      - {when: {lorry: steady}, then: {slow: 0.05, steady: 0.85, fast: 0.1}}
      - {when: {lorry: fast}, then: {steady: 0.15, fast: 0.85}}
      - {when: {lorry: seeking}, then: {seeking: 0.6, slowing: 0.3, slow: 0.1}}
      - {when: {lorry: slowing}, then: {slowing: 0.4, turning: 0.6}}
      - {then: steady}
sensors:
  radar:
    values: [nothing, far, near]
    reads:
      - {when: {oncoming: level}, then: near}
      - {when: {ego: behind}, then: nothing}
      - {when: {oncoming: [50, 100]}, then: {far: 0.1, near: 0.9}}
      - {when: {oncoming: [150, 200, 250], road: straight}, then: {nothing: 0.1, far: 0.85, near: 0.05}}
      - {then: {nothing: 0.97, far: 0.03}}
  lamps:
    values: [dark, lit]
    reads:
      - {when: {lorry: [slowing, turning]}, then: {dark: 0.1, lit: 0.9}}
      - {when: {lorry: seeking}, then: {dark: 0.6, lit: 0.4}}
      - {then: {dark: 0.97, lit: 0.03}}
rewards:
  time:
    - {when: {ego: {not: done}}, value: -1, says: losing time}
  oncoming:
    - {when: {ego: peeking, oncoming: [50, level]}, value: -4, says: crowding the oncoming car}
    - {when: {ego: [out, alongside, ahead], oncoming: [50, level]}, value: -150, says: endangering the oncoming car}
  lorry:
    - {when: {ego: [out, alongside], lorry: turning}, value: -80, says: being cut off by the lorry}
