from sip_ros.cli.start import start

start("sip_ros.cli.main", "main")
