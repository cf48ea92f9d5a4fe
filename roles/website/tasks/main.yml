---
- name: Render each page, apply its objects and purge its cache
  shellac.varnish.website:
    manifest: "{{ manifest }}"
    operator_run: "{{ operator_run }}"
    nginx_image: "{{ lookup('ansible.builtin.env', 'SHELLAC_NGINX_IMAGE') or omit }}"
    ingress_host: "{{ lookup('ansible.builtin.env', 'SHELLAC_WEBSITE_HOST') }}"
    ingress_class: "{{ lookup('ansible.builtin.env', 'SHELLAC_WEBSITE_INGRESS_CLASS') }}"
    platform_assigns_ids: "{{ lookup('ansible.builtin.env', 'SHELLAC_PLATFORM_ASSIGNS_IDS') or omit }}"
