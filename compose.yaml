# `docker compose up -d` serves this computer at http://localhost:5006/.
# For a lab, put PHASESCOPE_ADDRESS=0.0.0.0 in a file named .env; docs/server.md has the other settings.
services:
  phasescope:
    build: .
    restart: unless-stopped
    ports:
      - "${PHASESCOPE_ADDRESS:-127.0.0.1}:${PHASESCOPE_PORT:-5006}:5006"
    env_file:
      - path: .env
        required: false
        format: raw  # values arrive as typed; otherwise a $ in the password would cut it short
    environment:
      # Those two choose the host's side of the port. Inside, they stay as the image has them.
      PHASESCOPE_ADDRESS: 0.0.0.0
      PHASESCOPE_PORT: "5006"
      PHASESCOPE_HOSTS: "${PHASESCOPE_HOSTS:-localhost${PHASESCOPE_ADDRESS:+,*}}"
      # A password that is set only in the shell does not reach the server, which must then not start.
      PHASESCOPE_NEEDS_PASSWORD: "${PHASESCOPE_PASSWORD+yes}"
    read_only: true
    tmpfs:
      - /tmp
    volumes:
      - results:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local  # which rotates its files

volumes:
  results:
