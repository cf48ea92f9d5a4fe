<?php
// Plugin Name: Purge tags from Shellac

add_action('template_redirect', function () {
    header('xkey: wordpress ' . (is_singular() && !is_front_page() ? 'post-' . get_queried_object_id() : 'lists'));
}, 0);

function shellac_purge_tags($tags) {
    static $queued = [];
    if (isset($queued[$tags])) {
        return;
    }
    $queued[$tags] = true;
    add_action('shutdown', function () use ($tags) {
        $reply = wp_remote_request(SHELLAC_URL . '/', ['method' => 'PURGE', 'headers' => ['X-Xkey-Purge' => $tags]]);
        if (wp_remote_retrieve_response_code($reply) !== 200) {
            error_log("Shellac did not purge the tags $tags");
        }
    }, 0);
}

foreach (['pre_post_update', 'wp_after_insert_post', 'before_delete_post', 'wp_update_comment_count'] as $hook) {
    add_action($hook, function ($id) {
        if (is_post_publicly_viewable($id)) {
            shellac_purge_tags("post-$id lists");
        }
    });
}

// These show on every page.
$hooks = ['switch_theme', 'customize_save_after', 'wp_update_nav_menu', 'edited_term', 'update_option_blogname',
    'save_post_wp_template', 'save_post_wp_template_part', 'save_post_wp_navigation', 'save_post_wp_global_styles'];
foreach ($hooks as $hook) {
    add_action($hook, fn () => shellac_purge_tags('wordpress'));
}
