#cloud-config
# Makes a new Debian 12 machine an agent. docs/deploy.md says how to fill it in.
write_files:
  - path: /etc/ttfleet/agent.invite
    permissions: "0600"
    encoding: b64
    content: "${INVITE}"
  - path: /etc/ttfleet/agent.env
    content: |
      FLAGS=${FLAGS}
package_update: true
packages: [curl]
runcmd:
  - [curl, -fsSL, --retry, "5", -o, /var/tmp/ttfleet.deb, "${PACKAGE_URL}"]
  - [apt-get, install, -y, --no-install-recommends, /var/tmp/ttfleet.deb]
  - [systemctl, enable, --now, --no-block, ttfleet-agent]
