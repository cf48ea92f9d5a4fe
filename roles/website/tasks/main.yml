---
- name: Render each page, apply its objects and purge its cache
  shellac.varnish.website:
    manifest: "{{ shellac_manifest | default(manifest) | default(omit) }}"
    operator_run: "{{ operator_run | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
    nginx_image: "{{ shellac_nginx_image | default(lookup('ansible.builtin.env', 'SHELLAC_NGINX_IMAGE')) or omit }}"
    ingress_host: "{{ shellac_website_host | default(lookup('ansible.builtin.env', 'SHELLAC_WEBSITE_HOST')) or omit }}"
    ingress_class: >-
      {{ shellac_website_ingress_class | default(lookup('ansible.builtin.env', 'SHELLAC_WEBSITE_INGRESS_CLASS')) or omit }}
    platform_assigns_ids: "{{ lookup('ansible.builtin.env', 'SHELLAC_PLATFORM_ASSIGNS_IDS') or omit }}"
  register: shellac_websites

# Under the operator a Website's cache is a VinylCache, which gets a run of its own.
- name: Deploy the caches that are enabled, and remove those that no longer are
  shellac.varnish.cache:
    definitions: "{{ shellac_websites[item.key] }}"
    state: "{{ item.value }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
  loop: "{{ {'caches': 'present', 'removed_caches': 'absent'} | dict2items }}"
  when: shellac_websites[item.key] | default([]) | length > 0
