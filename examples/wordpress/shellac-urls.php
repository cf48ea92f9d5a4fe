<?php
// Plugin Name: Purge URLs from Shellac

function shellac_purge_url($url) {
    static $queued = [];
    if (!$url || isset($queued[$url])) {
        return;
    }
    $queued[$url] = true;
    // At the end of the request the change is complete, so no visitor can store the old page again.
    add_action('shutdown', function () use ($url) {
        $reply = wp_remote_request(SHELLAC_URL . wp_make_link_relative($url), [
            'method' => 'PURGE',
            'headers' => ['Host' => wp_parse_url($url, PHP_URL_HOST), 'X-Purge-Method' => 'default'],
        ]);
        if (wp_remote_retrieve_response_code($reply) !== 200) {
            error_log("Shellac did not purge $url");
        }
    }, 0);
}

function shellac_purge_post($id) {
    if (is_post_publicly_viewable($id)) {
        shellac_purge_url(get_permalink($id));
        shellac_purge_url(home_url('/'));
    }
}

// Before a change as well as after it: a draft or a renamed post no longer knows its public URL.
foreach (['pre_post_update', 'wp_after_insert_post', 'before_delete_post', 'wp_update_comment_count'] as $hook) {
    add_action($hook, 'shellac_purge_post');
}

function shellac_purge_upload($id) {
    $url = wp_get_attachment_url($id);
    shellac_purge_url($url);
    foreach (wp_get_attachment_metadata($id)['sizes'] ?? [] as $size) {
        shellac_purge_url(dirname($url) . '/' . $size['file']);
    }
}

foreach (['add_attachment', 'edit_attachment', 'delete_attachment'] as $hook) {
    add_action($hook, 'shellac_purge_upload');
}
